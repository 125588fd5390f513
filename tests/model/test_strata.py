"""Counts by stratum, and counts of what happened since the last sample."""

import enum
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import henad
from henad.errors import ModelError
from henad.loading.identity import model_digest
from henad.model.base import schema_of
from henad.model.schema import Schema
from tests.engine.gpu.support import adapter as adapter


class State(enum.Enum):
    WELL = "w"
    ILL = "i"
    IMMUNE = "m"


class Person(henad.Agent):
    age: int
    state: State = State.WELL
    sex: Literal["f", "m"] = "f"
    ward: int | None = None

    @property
    def is_old(self) -> bool:
        return self.age >= 65

    def decade(self):
        return self.age // 10

    def step(self):
        if self.state is State.WELL and self.rng.random() < 0.2:
            self.state, self.ward = State.ILL, self.age % 2 * 7
            self.model.cases += 1
            self.model.cases_by[self.is_old, self.sex] += 1
        elif self.state is State.ILL and self.rng.random() < 0.3:
            self.state, self.ward = State.IMMUNE, None
            if self.rng.random() < 0.3:
                self.die()


class Nurse(Person):
    pass


class Town(henad.AgentModel):
    id = "town"
    agents = [Person, Nurse]
    cases: int
    cases_by: Counter[tuple[bool, str]]
    stats = {
        "People": henad.count(Person, by=("is_old", "state")),
        "Nurses": henad.count(Nurse, by="sex"),
        "Ill": henad.count(Person, where=lambda person: person.state is State.ILL),
        "Old": henad.count(Person, by={"decade": range(6, 9), "ward": [None, 0, 7]}, where="is_old"),
        "Years": henad.count(lambda town: town.all(Person), by={"age": range(89, -1, -1)}),
        "Total": "cases",
        "Keys": henad.count("cases_by", by={"old": bool, "sex": {"f": "women", "m": "men"}}),
    }

    def init(self):
        for number in range(200):
            age, sex = self.rng.randrange(90), "f" if self.rng.random() < 0.5 else "m"
            if number % 5:
                self.spawn(Person, age=age, sex=sex)
            else:
                self.spawn(Nurse, age=age, sex=sex)

    def step(self):
        for person in self.all(Person):
            person.step()


SEEN = []


class WatchedTown(Town):
    def step(self):
        super().step()
        SEEN[:] = [(one.age, one.state.name, one.sex, one.ward, isinstance(one, Nurse)) for one in self.all(Person)]


def samples_of(model, ticks=6, **settings):
    return [sample for _, sample in henad.Simulation(model, **settings).samples(ticks)]


@settings(max_examples=4, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.integers(0, 2**32))
def test_each_agent_is_counted_in_its_stratum(seed):
    town = henad.Simulation(WatchedTown, seed=seed, jit=False)
    town.step(6)
    expected = Counter()
    for age, state, sex, ward, is_nurse in SEEN:
        names = [f"People.{'is_old' if age >= 65 else 'not_is_old'}.{state}", "People.total"]
        names += [f"Years.age_{age}", "Years.total"] + [f"Nurses.{sex}", "Nurses.total"] * is_nurse
        names += [f"Old.decade_{age // 10}.{'no_ward' if ward is None else f'ward_{ward}'}", "Old.total"] * (age >= 65)
        expected.update(names + ["Ill"] * (state == "ILL"))
    sample = town.sample()
    assert {name: count for name, count in sample.items() if count and name[:4] not in ("Tota", "Keys")} == expected
    assert sample["Keys.total"] == sample["Total"] > sample["Keys.old.women"] > 0
    assert samples_of(Town, seed=seed)[-1] == sample


class Plot(NamedTuple):
    grass: np.uint8
    grazed: bool


class Meadow(henad.GridModel):
    id = "meadow"
    cell = Plot
    grid_width, grid_height = 12, 7
    stats = {
        "Plots": henad.count(Plot, by={"grazed": bool, "grass": range(3)}),
        "Grazed": henad.count(Plot, where="grazed"),
    }

    def init(self, rng):
        return Plot(rng.randrange(3), rng.random() < 0.3)

    def step(self, cell):
        return Plot((cell.grass + 1) % 3, cell.grass == 0)


@pytest.mark.parametrize("jit", [True, False])
def test_cells_of_a_grid(jit):
    meadow = henad.Simulation(Meadow, seed=1, jit=jit)
    for _, sample in meadow.samples(2):
        grass, grazed = (meadow.view().arrays[name] for name in Plot._fields)
        expected = np.bincount((3 * grazed + grass).ravel().astype(int), minlength=6).tolist()
        assert list(sample.values()) == [*expected, 84, grazed.sum()]


class Contact(henad.Edge):
    layer: Literal["home", "work"] = "home"


class Member(henad.Node):
    ill: bool


class Ring(henad.NetworkModel):
    id = "ring"
    agents, edge = [Member], Contact
    stats = {"Members": henad.count(Member, by="ill"), "Contacts": henad.count(Contact, by="layer")}

    def init(self):
        members = [self.spawn(Member, ill=number < 3) for number in range(10)]
        for number in range(10):
            members[number].link(members[number - 1], layer="work" if number < 4 else "home")

    def step(self):
        pass


class Patch(henad.Cell):
    wet: bool


class Marsh(henad.AgentModel):
    id = "marsh"
    space = henad.Grid(Patch)
    grid_width, grid_height = 4, 3

    def init(self):
        pass

    stats = {"Patches": henad.count(Patch, by="wet")}

    def step(self):
        for patch in self.cells:
            patch.wet = patch.x < self.tick


class Walker(NamedTuple):
    side: str


class Street(henad.PlainModel):
    id = "street"
    stats = {
        "Walkers": henad.count("walkers", by={"side": ["left", "right"]}),
        "Seen": henad.count(lambda street: street.seen or None, by={"side": ["left", "right"]}),
    }

    def init(self):
        self.walkers, self.seen = [Walker("left")], Counter()

    def step(self):
        self.walkers.append(Walker("right"))
        self.seen["right"] += 2


@pytest.mark.parametrize(
    ("model", "expected"), [(Ring, [7, 3, 10, 6, 4, 10]), (Marsh, [6, 6, 12]), (Street, [1, 3, 4, 0, 6, 6])]
)
@pytest.mark.parametrize("jit", [True, False])
def test_nodes_edges_cells_and_plain_objects(model, expected, jit):
    assert list(samples_of(model, 3, jit=jit)[-1].values()) == expected


def test_a_source_without_a_value_leaves_every_stratum_empty():
    assert list(samples_of(Street, 0)[0].values()) == [1, 0, 1, None, None, None]


@pytest.mark.parametrize("model", [Town, Meadow])
def test_a_gpu_counts_the_same(model, adapter):
    assert samples_of(model, seed=3, device="gpu") == samples_of(model, seed=3)


def test_a_stored_schema_keeps_the_levels():
    schema = schema_of(Town)
    assert Schema.from_description(schema.describe(), schema.stat_columns).stats == schema.stats


@pytest.mark.parametrize("jit", [True, False])
def test_a_level_that_is_not_listed_fails_the_run(jit):
    class Narrow(Town):
        stats = {"Young": henad.count(Person, by={"decade": range(3)})}

    with pytest.raises(henad.HenadError, match=r"stat 'Young': the levels of 'decade' do not include [3-8]"):
        henad.Simulation(Narrow, seed=1, jit=jit).sample()


@pytest.mark.parametrize(
    ("stat", "message"),
    [
        ('henad.count(Person, by="age")', "the levels of 'age' are not known"),
        ('henad.count(Person, by="stat")', "unknown field or property 'stat'.*state"),
        ('henad.count(Person, by={"stat": range(2)})', "'stat'"),
        ('henad.count(Person, by=("sex", "sex"))', "twice"),
        ('henad.count(Person, by={"age": range(1001), "sex": None})', "2,002 columns"),
        ('henad.count(Person, by={"sex": ["total"]})', "two columns would end in 'total'"),
        ('henad.count(Plot, by="grazed")', "none of the model's kinds"),
        ("henad.count(Person, where=3)", "where takes a function"),
    ],
)
def test_a_mistake_is_refused(stat, message, tmp_path):
    (path := tmp_path / "wrong.py").write_text(
        "import henad\nfrom tests.model.test_strata import Person, Plot\n"
        f"class Wrong(henad.AgentModel):\n    id = 'wrong'\n    agents = [Person]\n    stats = {{'S': {stat}}}\n"
        "    def init(self): self.spawn(Person)\n    def step(self): pass\n"
    )
    with pytest.raises(ModelError, match=message):
        henad.Simulation(henad.load_models(path)["wrong"]).sample()


def test_the_digest_covers_the_levels_and_the_filter(tmp_path):
    stats = ["count(Person, by='sex')", "count(Person, by={'sex': ['m', 'f']})", "count(Person, by='is_old')"]
    stats += [f"count(Person, where=lambda one: one.age > {age})" for age in (1, 2)]
    digests = set()
    for number, stat in enumerate(stats + stats):
        (tmp_path / str(number)).mkdir()
        (path := tmp_path / str(number) / "varied.py").write_text(
            "import henad\nfrom tests.model.test_strata import Person, Town\n"
            f"class Varied(Town):\n    id = 'varied'\n    stats = {{'S': henad.{stat}}}\n"
        )
        digests.add(model_digest(henad.load_models(path)["varied"]))
    assert len(digests) == len(stats)
