"""A table in each kind of model, and in a study."""

import gzip

import pytest

import henad
from henad.errors import ModelError
from henad.loading.identity import model_digest
from tests.engine.gpu.support import adapter  # noqa: F401
from tests.support import cli, manifest, rows

NORTH = "age,home,school,born\n40,Ærø 🏠 long name,,1991-03-02\n7,Ærø 🏠 long name,S1,2024-01-01\n70,H2,,1961-07-04\n"
SOUTH = "home;born;school;age\n12;04.07.1961;;0,5\n13;04.07.1961;;30\n"
MODELS = """
import datetime

import henad


class Person(henad.Agent):
    age: float
    school: str | None
    born: datetime.date


@henad.python
def oldest(people) -> float:
    return people.to_pandas()["age"].max()


class Town(henad.AgentModel):
    id = "town"
    agents = [Person]
    town = henad.Choice(["north", "south"], live=False)
    people = henad.Table("../data/{town}/people.csv.gz")
    homes: dict[str, list[Person]]
    top: float
    total: float
    stats = {
        "Homes": lambda model: len(model.homes),
        "Island": lambda model: len(model.homes.get("Ærø 🏠 " + "long name", [])),
        "Pupils": lambda model: sum(person.school == "S1" for person in model.all(Person)),
        "Oldest": "top",
        "Total": "total",
    }

    def init(self):
        for row in self.people:
            person = self.spawn(Person, age=row.age, school=row["school"], born=row.born)
            self.homes.setdefault(row.home, []).append(person)
        self.top = oldest(self.people[:2])

    def step(self):
        self.total += self.people.age.sum() + self.people[-1].born.month + len(self.people.home[self.tick])


class Plain(henad.PlainModel):
    id = "plain"
    town = henad.Choice(["north", "south"])
    people = henad.Table("../data/{town}/people.csv.gz")
    stats = {"Age": lambda self: self.people.age[self.people.school != "S1"].sum() + self.people[0].born.day}

    def init(self):
        pass

    def step(self):
        pass


class Soil(henad.GridModel):
    id = "soil"
    cell = float
    grid_width, grid_height = 3, 1
    plots = henad.Table("../data/north/people.csv.gz")
    stats = {"Sum": lambda cell: cell}

    def init(self, x):
        return self.plots.age[x]

    def step(self, cell, x):
        return cell + (self.plots[x].school is None)
"""
TOWNS = {
    "north": {"Homes": 2, "Island": 2, "Pupils": 1, "Oldest": 40, "Total": 117 + 7 + 15},
    "south": {"Homes": 2, "Island": 0, "Pupils": 0, "Oldest": 30, "Total": 30.5 + 7 + 2},
}


@pytest.fixture
def file(tmp_path):
    for town, text in (("north", NORTH), ("south", SOUTH)):
        (tmp_path / "data" / town).mkdir(parents=True)
        (tmp_path / "data" / town / "people.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "models").mkdir()
    (tmp_path / "models/town.py").write_text(MODELS)
    return tmp_path / "models/town.py"


def after_a_step(model, params=None, **options):
    simulation = henad.Simulation(model, params, **options)
    simulation.step()
    return simulation.sample()


@pytest.mark.parametrize("options", [{}, {"jit": False}, {"device": "gpu"}], ids=str)
def test_rules_read_rows_and_columns(file, options, request):
    if "device" in options:
        request.getfixturevalue("adapter")
    models = henad.load_models(file)
    assert {town: after_a_step(models["town"], {"town": town}, **options) for town in TOWNS} == TOWNS
    assert after_a_step(models["soil"], **options) == {"Sum": 119}


def test_a_study_keeps_every_file(file, tmp_path):
    done = cli("--models", file, "plain --vary town=north,south --reps 3 --steps 1 --out", tmp_path / "out")
    assert "new process" not in done.err
    assert [row["Age:final"] for row in rows(tmp_path / "out/runs.csv")] == ["112"] * 3 + ["34.5"] * 3
    kept = manifest(tmp_path / "out")["sessions"][0]["environment"]["data_files"]
    assert list(kept) == ["north/people.csv.gz", "south/people.csv.gz"]


def test_the_digest_covers_each_file_but_not_its_line_endings(file, tmp_path):
    def digest(text):
        (tmp_path / "data/south/people.csv.gz").write_bytes(text.encode())
        return model_digest(henad.load_models(file)["town"])

    assert digest(SOUTH) == digest("\ufeff" + SOUTH.replace("\n", "\r\n")) != digest(SOUTH.replace("30", "31"))


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("age=row.age", "age=row.aeg", r"town.py:36: .*unknown column 'aeg'.*did you mean 'age'"),
        ('row["school"]', 'row["School"]', r"town.py:36: .*did you mean 'school'"),
        ("self.people.age.sum", "self.people.ages.sum", r"town.py:41: .*unknown column 'ages'"),
        ("self.top = oldest", "self.people[0].age = oldest", r"town.py:38: a table cannot be changed"),
        ("{town}/people", "{city}/people", r"needs a parameter such as city ="),
    ],
)
def test_a_mistake_names_its_line(file, right, wrong, message):
    file.write_text(MODELS.replace(right, wrong))
    with pytest.raises(ModelError, match=message):
        henad.Simulation(henad.load_models(file)["town"])
