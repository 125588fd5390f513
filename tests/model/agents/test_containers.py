"""Containers, text, enums and dataclasses as fields. Each model gives known numbers, compiled and in Python."""

import gc
import heapq
import itertools
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum

import pytest

import henad
from henad.kernels.opening import compiled_model
from henad.model.base import Build

both_ways = pytest.mark.parametrize("jit", [True, False])


def history(model, jit, ticks, **options):
    """Each stat's values, from tick 0."""
    samples = [sample for _, sample in henad.Simulation(model, seed=1, jit=jit, **options).samples(ticks)]
    return {label: [sample[label] for sample in samples] for label in samples[0]}


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


@dataclass
class Loan:
    amount: float
    payments: list[float] = field(default_factory=list)


class Stall(henad.Cell):
    sign: str = "open"
    visitors: list["Shopper"]
    stock: dict[str, int] = {"oats": 2}


class Shopper(henad.Agent):
    name: str
    mood: Mood
    basket: Counter[str]
    route: deque[tuple[int, int]]
    seen: set[Stall]
    loan: Loan | None


class Fair(henad.AgentModel):
    id = "fair"
    agents = [Shopper]
    space = henad.Grid(Stall)
    grid_width, grid_height = 2, 1
    log: str
    spent: dict[Shopper, float]
    events: list[tuple[int, str]]

    stats = {
        "Oats": lambda model: sum(shopper.basket["oats"] for shopper in model.all()),
        "Cross": lambda model: sum(shopper.mood is Mood.CROSS for shopper in model.all()),
        "Shut": lambda model: sum(stall.sign == "SOLD OUT" for stall in model.cells),
        "Visits": lambda model: sum(len(stall.visitors) for stall in model.cells),
        "Seen": lambda model: sum(len(shopper.seen) for shopper in model.all()),
        "Route": lambda model: len(model.all()[0].route),
        "Paid": lambda model: sum(sum(shopper.loan.payments) for shopper in model.all() if shopper.loan),
        "Spent": lambda model: sum(model.spent.values()),
        "Log": lambda model: model.log == "0:bell 1:drum 2:horn ",
    }

    def init(self):
        shared = Loan(10)
        for number in range(2):
            self.spawn(Shopper, self.cells[0], name=f"no. {number}", route=deque(maxlen=2), loan=shared)
        for event in (2, "horn"), (0, "bell"), (1, "drum"):
            heapq.heappush(self.events, event)

    def step(self):
        due, what = heapq.heappop(self.events)
        self.log += f"{due}:{what} "
        for shopper in self.all():
            stall = self.cell_at(self.tick, 0)
            shopper.move_to(stall)
            shopper.seen.add(stall)
            shopper.route.append((stall.x, stall.y))
            stall.visitors.append(shopper)
            if stall.stock["oats"]:
                stall.stock["oats"] -= 1
                shopper.basket["oats"] += 1
                shopper.loan.payments.append(0.5)
                self.spent[shopper] = self.spent.get(shopper, 0) + int(shopper.name[-1])
            else:
                stall.sign, shopper.mood = "sold out".upper(), Mood("cross")


@both_ways
def test_a_view_has_each_rows_own_value_where_rows_repeat(jit):
    simulation = henad.Simulation(Fair, {"grid_width": 2}, jit=jit)
    simulation.step(3)
    arrays = simulation.view().arrays
    assert arrays["Stall.sign"].tolist() == [["SOLD OUT", "open"]] and arrays["Shopper.name"].tolist() == [
        "no. 0",
        "no. 1",
    ]
    assert arrays["Shopper.mood"].tolist() == [Mood.CROSS] * 2
    first, second = arrays["Shopper.loan"]
    assert first == second == Loan(10, [0.5] * 4) and first.payments is not second.payments


@both_ways
def test_agents_cells_and_the_model_hold_containers_and_text(jit):
    assert history(Fair, jit, 3) == {
        "Oats": [0, 2, 4, 4],
        "Cross": [0, 0, 0, 2],
        "Shut": [0, 0, 0, 1],
        "Visits": [0, 2, 4, 6],
        "Seen": [0, 2, 4, 4],
        "Route": [0, 1, 2, 2],
        "Paid": [0, 2, 4, 4],  # both see all payments on the one loan
        "Spent": [0, 1, 2, 2],
        "Log": [0, 0, 0, 1],
    }


class Guest(henad.Agent):
    friends: list["Guest"]
    known: set["Guest"]


class Party(henad.AgentModel):
    """One guest dies in tick 0, and a newcomer takes the row in tick 1."""

    id = "party"
    agents = [Guest]
    debts: dict[Guest, int]
    hosts: dict[str, Guest]
    pairs: set[tuple[Guest, Guest]]
    row: int
    keys_in_the_tick: int

    stats = {
        "Friends": lambda model: len(model.all()[0].friends),
        "Gaps": lambda model: sum(friend is None for friend in model.all()[0].friends),
        "Known": lambda model: len(model.all()[0].known),
        "Debts": lambda model: sum(model.debts.values()),
        "No Host": lambda model: model.hosts["late"] is None,
        "Pairs": lambda model: len(model.pairs),
        "Keys In The Tick": "keys_in_the_tick",
        "Row Taken": lambda model: any(guest.index == model.row for guest in model.all()),
        "Listed": lambda model: sum(guest in model.debts for guest in model.all()),
    }

    def init(self):
        first, second, third = self.spawn(Guest), self.spawn(Guest), self.spawn(Guest)
        first.friends, first.known = [second, third], {second, third}
        self.debts, self.hosts = {first: 1, second: 10, third: 100}, {"late": third}
        self.pairs, self.row = {(first, second), (first, third)}, third.index

    def step(self):
        if self.tick == 0:
            self.all()[2].die()
        else:
            self.spawn(Guest)
        self.keys_in_the_tick = len(self.debts)


@both_ways
def test_a_dead_agent_is_none_in_lists_and_leaves_sets_and_keys(jit):
    assert history(Party, jit, 2) == {
        "Friends": [2, 2, 2],
        "Gaps": [0, 1, 1],
        "Known": [2, 1, 1],
        "Debts": [111, 11, 11],
        "No Host": [0, 1, 1],
        "Pairs": [2, 1, 1],
        "Keys In The Tick": [0, 3, 2],
        "Row Taken": [1, 0, 1],
        "Listed": [3, 2, 2],
    }


class Gossip(henad.Agent):
    heard: set[int]
    counts: list[int]

    @henad.parallel
    def listen(self):
        for other in self.near(Gossip):
            self.heard |= other.heard
        self.counts.append(len(self.heard))


class Street(henad.AgentModel):
    id = "street"
    agents = [Gossip]
    space = henad.Grid(torus=False)
    grid_width, grid_height, chunk_size = 40, 1, 4
    stats = {
        "Heard": lambda model: len(model.all()[20].heard),
        "Counts": lambda model: sum(model.all()[20].counts),
    }

    def init(self):
        for cell in self.cells:
            self.spawn(Gossip, cell, heard={cell.x})


@both_ways
@pytest.mark.parametrize("threads", [1, 3])
def test_in_a_parallel_pass_others_see_the_old_contents(jit, threads):
    assert history(Street, jit, 3, threads=threads) == {"Heard": [1, 3, 5, 7], "Counts": [0, 3, 8, 15]}


def test_no_new_container_is_taken_for_a_constant():
    constants = compiled_model(Street, Build(jit=False)).world.constants
    gc.collect()
    made = [kind([number]) for number in range(20_000) for kind in (list, tuple, set)]
    assert not any(id(each) in constants for each in made)


class Sharers(Street):
    def init(self):
        counts = [0]
        for cell in self.cells:
            self.spawn(Gossip, cell, counts=counts)


@both_ways
def test_a_parallel_method_cannot_change_a_container_that_is_shared(jit):
    where = r"alone holds.*test_containers.py:\d+" if jit else "'listen' has changed a list in 'counts': .* alone holds"
    with pytest.raises(henad.HenadError, match=where):
        history(Sharers, jit, 1)


class Meddler(Gossip):
    @henad.parallel
    def listen(self):
        for other in self.near(Gossip):
            other.counts.append(1)


class Meddlers(Street):
    agents = [Meddler]

    def init(self):
        for cell in self.cells:
            self.spawn(Meddler, cell)


@both_ways
def test_a_parallel_method_cannot_change_another_agents_container(jit):
    with pytest.raises(henad.HenadError, match="alone holds"):
        history(Meddlers, jit, 1)


class Follower(henad.Agent):
    songs: list[int]

    @henad.parallel
    def follow(self):
        if not self.songs:
            self.songs = self.model.all()[0].songs


class Choir(henad.AgentModel):
    id = "choir"
    agents = [Follower]
    stats = {"Songs": lambda model: len(model.all()[1].songs)}

    def init(self):
        self.spawn(Follower, songs=[1])
        self.spawn(Follower)

    def step(self):
        self.all()[0].songs.append(2)


@both_ways
def test_a_container_that_is_taken_in_a_parallel_pass_is_shared_afterwards(jit):
    assert history(Choir, jit, 2) == {"Songs": [0, 2, 3]}


def new_counter():
    count = 0

    def counted():
        nonlocal count
        count += 1
        return count

    return counted


COUNTED = new_counter()


class Ticketed(henad.Agent):
    ticket: int

    @henad.parallel
    def queue(self):
        self.ticket = next(self.model.counters[0])


class Tickets(henad.AgentModel):
    id = "tickets"
    agents = [Ticketed]
    counters: list

    def init(self):
        self.counters.append(itertools.count())
        self.spawn(Ticketed)


class CountingStat(Choir):
    counters: list
    stats = {"Count": lambda model: model.counters[0]()}

    def init(self):
        self.counters.append(new_counter())


class KeptRng(Choir):
    streams: list

    def init(self):
        self.streams.append(self.rng)


class CountingRuns(Choir):
    def step(self):
        COUNTED()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Tickets, "cannot be advanced here: a parallel method"),
        (CountingStat, "'count' cannot be assigned here: a stat"),
        (KeptRng, "'streams' keeps an rng"),
        (CountingRuns, "all runs would share it"),
    ],
)
def test_what_an_iterator_or_a_closure_keeps_is_guarded_like_a_container(model, message):
    with pytest.raises(henad.HenadError, match=message) as raised:
        history(model, True, 1)
    assert "test_containers.py:" in str(raised.value)


def test_a_view_leaves_out_only_the_field_that_holds_an_iterator():
    assert set(henad.Simulation(Tickets).view().arrays) == {"Ticketed.id", "Ticketed.ticket"}


@dataclass(frozen=True)
class Route:
    start: int
    name: str


class Timetable(Choir):
    trips: Counter[Route]
    closed: set[Route]
    stats = {"Trips": lambda model: model.trips[Route(1, "a")] + len(model.closed)}

    def init(self):
        self.trips[Route(1, "a")] = 5

    def step(self):
        self.trips[Route(1, "a")] += 1


def test_the_models_keys_can_be_dataclasses_that_init_first_makes():
    assert history(Timetable, True, 1) == {"Trips": [5, 6]}


class Saver(henad.Agent):
    sums: list[float]
    seen: int

    @henad.parallel
    def count(self):
        self.seen = len(self.model.prices)


class Bank(henad.AgentModel):
    id = "bank"
    agents = [Saver]
    prices: list[float]
    rates: dict[float, list[tuple[float, int]]]
    levels: set[float]
    counts: deque[int]
    text: str

    def init(self):
        self.spawn(Saver).sums.append(3)
        self.prices.append(1)
        self.rates[2] = []
        self.rates[2].append((5, True))
        self.levels.add(4)
        self.counts.append(True)
        self.text = f"{self.prices} {self.rates} {self.levels} {self.counts[0]} {isinstance(self.prices[0], int)}"
        self.prices += [2]

    def step(self):
        self.prices.append(3)


@pytest.mark.parametrize("jit", [True, False])
def test_a_number_takes_the_type_that_its_container_declares(jit):
    simulation = henad.Simulation(Bank, jit=jit)
    simulation.step()
    arrays = simulation.view().arrays
    assert str(arrays["text"]) == "[1.0] {2.0: [(5.0, 1)]} {4.0} 1 False"
    assert (repr(arrays["Saver.sums"][0]), arrays["Saver.seen"][0]) == ("[3.0]", 2)
