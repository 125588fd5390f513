"""Version 0.2.0 copied a list into a field of the model, and Python shares it. Where that shows, it is refused."""

import heapq
import inspect

import pytest

import henad
from henad.errors import ModelError


class Ant(henad.Agent):
    route: list[int]


class Search(henad.AgentModel):
    id = "search"
    agents = [Ant]
    best: list[int]
    stats = {"Best": lambda model: sum(model.best)}

    def init(self):
        self.spawn(Ant, route=[1])

    def keep(self, route):
        self.best = route  # shares

    def grow(self):
        self.best.append(7)


def changed_in_a_later_turn(self):
    current = [1, 2, 3]
    for place in range(3):
        current[place] += 1
        if place == 1:
            self.best = current  # shares


def changed_by_a_call(self):
    current = [3, 2, 1]
    self.best = current  # shares
    self.rng.shuffle(current)


def changed_as_a_heap(self):
    self.best = current = [3, 2, 1]  # shares
    heapq.heapify(current)


def kept_by_a_call(self):
    current = [1]
    self.keep(current)
    current += [2]


def changed_under_another_name(self):
    current = [1]
    for turn in range(3):
        current.append(turn)
        trial = [turn]
        if self.rng.chance(0.5):
            self.best = current = trial  # shares


def changed_through_the_field_and_read(self):
    current = [1]
    self.best = current  # shares
    self.grow()
    self.best = [len(current)]


def changed_in_a_list_of_lists(self):
    pool = [[1], [2]]
    self.best = max(pool, key=sum)  # shares
    for each in pool:
        each[0] = 0


def changed_as_an_item(self):
    current = [1]
    self.best = current  # shares
    pool = [current]
    pool[0].append(2)


def not_always_made_anew(self):
    batch = []
    for turn in range(3):
        if turn:
            self.best = batch  # shares
            if turn == 2:
                batch = []
        batch.append(turn)


def kept_as_an_item(self):
    current, pool = [1], []
    pool.append(current)
    self.best = pool[0]  # shares
    current.append(2)


def changed_by_a_closure(self):
    current = [1]

    def grow():
        nonlocal current
        current = current or [0]
        current.append(2)

    self.best = current  # shares
    grow()


@pytest.mark.parametrize("jit", [True, False])
@pytest.mark.parametrize(
    "step",
    [
        changed_in_a_later_turn,
        changed_by_a_call,
        changed_as_a_heap,
        kept_by_a_call,
        changed_under_another_name,
        changed_through_the_field_and_read,
        changed_in_a_list_of_lists,
        changed_as_an_item,
        not_always_made_anew,
        kept_as_an_item,
        changed_by_a_closure,
    ],
)
def test_a_change_that_would_show_in_both_is_refused(step, jit):
    lines, first = inspect.getsourcelines(Search.keep if step is kept_by_a_call else step)
    line = next(number for number, text in enumerate(lines, first) if "# shares" in text)
    with pytest.raises(ModelError, match=rf"aliases.py:{line}: 'best' and a variable would be one list, so line \d+"):
        henad.Simulation(type("Stepped", (Search,), {"step": step}), jit=jit)


def copied(self):
    current = [1]
    self.best = current.copy()
    current[0] = 5


def made_anew_in_each_turn(self):
    current = [0, 0]
    for turn in range(4):
        trial = current.copy()
        trial[0] = turn
        if turn < 2:
            self.best = current = trial


def made_anew_and_collected(self):
    pool = []
    for turn in range(2):
        trial = [0]
        trial[0] = turn
        pool.append(trial)
        self.best = trial


def only_read_afterwards(self):
    current = [1]
    self.best = current
    assert sum(current) == len(current)


def changed_only_through_the_field(self):
    current = [-6]
    self.best = current
    self.grow()
    self.rng.shuffle(self.best)


def taken_from_the_field(self):
    current = self.best
    self.best = current
    self.best += [0]
    current.append(1)


def swapped_with_a_spare(self):
    now, spare = [0], [0]
    for turn in range(2):
        spare[0] = turn
        now, spare = spare, now
        self.best = now


def replaced_before_the_change(self):
    current = [5]
    self.best = current
    self.best = [1]
    current.append(2)


def handed_over_when_full(self):
    batch = []
    for turn in range(3):
        if len(batch) == 2:
            self.best = batch
            batch = []
        batch.append(turn)


def shared_with_an_agent(self):
    route = self.all(Ant)[0].route
    self.best = route
    route.append(0)


@pytest.mark.parametrize(
    "step",
    [
        copied,
        made_anew_in_each_turn,
        made_anew_and_collected,
        only_read_afterwards,
        changed_only_through_the_field,
        taken_from_the_field,
        swapped_with_a_spare,
        replaced_before_the_change,
        handed_over_when_full,
        shared_with_an_agent,
    ],
)
def test_any_other_assignment_is_as_in_python(step):
    simulation = henad.Simulation(type("Stepped", (Search,), {"step": step}))
    simulation.step()
    assert simulation.sample() == {"Best": 1}
