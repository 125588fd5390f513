"""The rows that each kind of rule adds, however it is run."""

import datetime
import enum
import inspect
import io
import re
import sys
from typing import Literal

import numpy as np
import pytest

import henad
from henad.engine.executor import Workload
from henad.engine.runner import Runner
from henad.errors import ModelError
from henad.kernels.opening import compiled_model
from henad.loading.fingerprint import Fingerprint
from henad.model.authors import is_authors
from henad.model.base import Build, schema_of
from henad.plan.arrow_tables import as_arrow
from henad.plan.plan import Plan
from henad.plan.records import RunRecords
from tests.records.outbreak import Outbreak, Till


def runner_for(model, measure, build=None, steps=5, replicates=1, warmup=0, **params):
    run = {"steps": steps, "replicates": replicates, "warmup": warmup}
    plan = Plan(
        henad.Spec.from_dict({"model": model.id, "set": params, "run": run, "measure": measure}), model.schema()
    )
    runs = plan.runs(np.arange(replicates))
    return Runner(Workload(model, build or Build(), plan.protocol, len(runs), runs.values)), plan, runs


def recorded(model, measure, build=None, threads=1, **settings):
    """The first batch's outcomes, and its tables as columns."""
    runner, plan, runs = runner_for(model, measure, build, **settings)
    outcomes, found = runner.run(runs, 600, threads), {}
    for number, table in enumerate(plan.protocol.tables):
        found[table.name] = columns = {column.name: [] for column in table.all_columns}
        for piece in outcomes.records.with_run_ids(number, runs.run_ids[: len(outcomes)]):
            for name, cells in as_arrow(table, piece).to_pydict().items():
                columns[name] += cells
    return outcomes, found


class Patch(henad.Cell):
    grass: int = 0

    @henad.parallel
    def grow(self):
        if self.rng.random() < 0.2:
            self.grass += 1
            self.model.growth.add(patch=self, grass=self.grass)


class Diet(enum.Enum):
    GRASS = "g"
    CLOVER = "c"


class Animal(henad.Agent):
    energy: np.int8 = 3

    @henad.parallel
    def tire(self):
        self.energy -= 1
        if self.energy == 0 or self.rng.random() < 0.1:
            self.model.deaths.add(animal=self, diet=Diet.CLOVER if self.x % 2 else Diet.GRASS)
            self.die()


class Sheep(Animal):
    pass


class Goat(Animal):
    horns: bool = True


class Meadow(henad.AgentModel):
    id = "meadow"
    agents = [Sheep, Goat]
    space = henad.Grid(Patch)
    grid_width = grid_height = 60
    growth = henad.Log(patch=Patch, grass=int)
    deaths = henad.Log(animal=Animal, diet=Diet)
    mown = henad.Log(patch=Patch)

    def init(self):
        for cell in self.cells:
            self.spawn(Sheep, cell) if cell.y % 2 else self.spawn(Goat, cell)

    def step(self):
        for cell in self.cells:
            if cell.grass > 1:
                self.mown.add(patch=cell)
        self.spawn(Sheep, self.cell_at(self.tick, 0))


class Bird(henad.Agent):
    @henad.parallel
    def look(self):
        close = 0
        for other in self.near(Bird, 1.5):
            close += 1
            if other.x < self.x - 1.4:
                self.model.meetings.add(bird=self, other=other, close=close)
        if close > 3:
            self.model.meetings.add(bird=self, other=None, close=close)
        self.move_to(self.x + self.rng.random(), self.y + 0.1 * close)


class Sky(henad.AgentModel):
    id = "sky"
    agents = [Bird]
    space = henad.Plane()
    meetings = henad.Log(bird=Bird, other=Bird, close=int)

    def init(self):
        for _ in range(2500):
            self.spawn(Bird, 100 * self.rng.random(), 100 * self.rng.random())


class Member(henad.Node):
    informed: bool = False

    @henad.parallel
    def listen(self):
        heard = sum(other.informed for other in self.neighbours)
        if not self.informed and self.rng.random() < 0.3 * heard:
            self.informed = True
            self.model.news.add(member=self, heard=heard, time=self.model.time)


class Club(henad.NetworkModel):
    id = "club"
    agents = [Member]
    news = henad.Log(member=Member, heard=int, time=float)

    def init(self):
        for number in range(2500):
            self.spawn(Member, informed=number % 20 == 0)
        self.link_small_world(degree=4, rewiring=0.1)
        self.after(1.5, self.announce)

    def announce(self):
        self.news.add(member=None, heard=-1, time=self.time)


STUDIES = {
    "outbreak": (Outbreak, {"logs": ["infections", "coughs"], "agents": ["Person"]}, {"people": 2500}),
    "meadow": (Meadow, {"logs": ["growth", "deaths", "mown"], "agents": ["Animal", "Goat"], "agents_every": 2}, {}),
    "sky": (Sky, {"logs": ["meetings"], "agents": ["Bird.x"]}, {}),
    "club": (Club, {"logs": ["news"], "agents": ["Member"]}, {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_rows_are_those_of_python_on_any_threads_and_change_no_run(name):
    model, measure, params = STUDIES[name]
    outcomes, in_python = recorded(model, measure, Build(jit=False), steps=3, **params)
    assert outcomes.notes == {}
    assert all(len(columns["tick"]) > 100 for columns in in_python.values())
    for threads in (1, 3):
        assert recorded(model, measure, threads=threads, steps=3, **params)[1] == in_python
    unrecorded, _ = recorded(model, {}, steps=3, **params)
    assert unrecorded.reducers.tolist() == outcomes.reducers.tolist()


EVERYTHING = STUDIES["outbreak"][1]


def test_the_log_and_the_agents_tell_one_story():
    outcomes, tables = recorded(Outbreak, EVERYTHING, replicates=2)
    infections, people = tables["infections"], tables["Person"]
    assert [infections["run_id"].count(run) for run in (0, 1)] == outcomes.reducers[:, 0].tolist()
    logged = set(zip(infections["run_id"], infections["source"], infections["target"], strict=True))
    listed = zip(people["run_id"], people["infector"], people["id"], people["state"], strict=True)
    assert logged == {tuple(row) for *row, state in listed if state == "ILL"}
    assert (infections["layer"][:4], infections["dose"][:4], set(people["tick"])) == (["seed"] * 4, [None] * 4, {5})
    assert people["job"][:2] == ["pupil", "nurse"]


@pytest.mark.parametrize(
    ("cadence", "steps", "ticks"), [(0, 7, [9]), (3, 7, [2, 5, 8, 9]), (3, 6, [2, 5, 8]), (1, 0, [2])]
)
def test_agents_are_listed_on_the_cadence_and_at_the_end(cadence, steps, ticks):
    _, tables = recorded(Outbreak, {**EVERYTHING, "agents_every": cadence}, steps=steps, warmup=2, people=2)
    assert tables["Person"]["tick"] == [tick for tick in ticks for _ in range(2)]


def test_a_failed_run_has_no_rows_and_leaves_none_to_the_next():
    runner, _, runs = runner_for(Outbreak, EVERYTHING, replicates=3)
    sound = runner.run(runs, 600).records.rows
    runs.values[1, schema_of(Outbreak).param_index("fails_at")] = 3
    assert runner.run(runs, 600).records.rows.tolist() == [sound[0].tolist(), [0, 0, 0], sound[2].tolist()]


def test_a_long_log_leaves_the_kernel_between_samples():
    runner, _, runs = runner_for(Outbreak, {**EVERYTHING, "stats_every": 1000}, steps=1000, people=2000, coughing=1)
    records = runner.run(runs, 600).records
    assert records.is_spilled and records.rows[0, 0] > 1_900_000
    assert runner.held_bytes() < 20 << 20
    assert (np.diff(records.tables[0].whole().columns[0]) >= 0).all()


class Citizen(henad.Agent):
    born: datetime.date | None = None
    side: Literal["left", "right"] = "left"
    diet: Diet = Diet.CLOVER
    weight: np.float32 = 0.5


class Register(henad.AgentModel):
    id = "register"
    agents = [Citizen]
    births = henad.Log(day=datetime.date)

    def init(self):
        self.spawn(Citizen)

    def step(self):
        day = datetime.date(1969, 12, 31) + datetime.timedelta(days=self.tick)
        self.births.add(day=day)
        self.spawn(Citizen, born=day, side="right")


@pytest.mark.parametrize("jit", [True, False])
def test_dates_and_other_fields(jit):
    _, tables = recorded(Register, {"logs": ["births"], "agents": ["Citizen"]}, Build(jit=jit), steps=2)
    days, citizens = [datetime.date(1969, 12, 31), datetime.date(1970, 1, 1)], tables["Citizen"]
    assert (tables["births"]["day"], citizens["born"]) == (days, [None, *days])
    assert [citizens[name][1] for name in ("side", "diet", "weight")] == ["right", "CLOVER", 0.5]


def test_a_plain_model():
    _, tables = recorded(Till, {"logs": ["sales"]}, steps=2)
    assert tables["sales"]["item"] == ["tea", None, "=1+1"] * 2
    assert (tables["sales"]["tick"], tables["sales"]["count"]) == ([0, 0, 0, 1, 1, 1], list(range(6)))


def test_a_runs_rows_are_copied_and_saved():
    lane = runner_for(Outbreak, EVERYTHING, steps=1)[0].lane
    lane.build([2000, 0.5, 1, -1], 1, ())
    lane.advance(200)
    branch, file = lane.records.copy(), io.BytesIO()
    lane.advance(400)
    branch.write(file)
    file.write(b"more")
    file.seek(0)
    saved = RunRecords.read(file, 3).records()
    assert file.read() == b"more"
    start = lane.records.records().tables[0][: saved.rows[0, 0]].whole()
    assert saved.rows.tolist() == branch.records().rows.tolist() and start.columns[0][-1] == 199
    for one, other in zip(*(x.with_used_texts().columns for x in (start, saved.tables[0].whole())), strict=True):
        assert (one == other).all()
    with pytest.raises(henad.HenadError, match="damaged"):
        RunRecords.read(io.BytesIO(file.getvalue().replace(b"home", b"hone")), 3)


MISTAKES = {
    "self.seen.add(size=1, colour=2)": "unknown column 'colour'",
    "self.seen.add()": "needs a value for 'size'",
    "self.seen.add(1)": "takes each value with the name of its column",
    "self.seen.add(size=1.5)": "holds whole numbers, not float",
    "self.seen.add(size=None)": "declare it as int | None",
    "self.seen = 3": "'seen' is a log, which cannot be assigned",
}
MODEL = """
import henad

class Thing(henad.Agent):
    pass

class Wrong(henad.{base}):
    id = "wrong"
    agents = [Thing]
    seen = henad.Log({columns})
    stats = {{"One": lambda model: {stat}}}

    def init(self):
        pass

    def step(self):
        {line}
"""


def written(tmp_path, base="AgentModel", columns="size=int", stat="1", line="pass"):
    (tmp_path / "wrong.py").write_text(MODEL.format(**locals()), "utf-8")
    return henad.load_models(tmp_path / "wrong.py").named("wrong")


@pytest.mark.parametrize("base", ["AgentModel", "PlainModel"])
@pytest.mark.parametrize("line", MISTAKES)
def test_a_wrong_call_is_named_even_if_the_log_is_not_asked_for(tmp_path, base, line):
    with pytest.raises(henad.HenadError) as raised:
        henad.Simulation(written(tmp_path, base, line=line)).step(2)
    assert MISTAKES[line] in str(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"columns": "tick=int"}, "every log has a column 'tick'"),
        ({"columns": "sizes=list[int]"}, "needs one of the types"),
        ({"stat": "model.seen.add(size=1)"}, "a stat or a colour must leave the run as it is"),
        ({"base": "GridModel"}, "a grid rule cannot add to"),
    ],
)
def test_a_wrong_declaration(tmp_path, settings, message):
    with pytest.raises(ModelError, match=message):
        henad.Simulation(written(tmp_path, **settings))


def test_a_log_that_is_not_asked_for_leaves_no_code(tmp_path):
    def operations(line, tables=0):
        model = written(tmp_path, columns="size=int, note=str", line=line)
        compiled = compiled_model(model, Build(tables=schema_of(model).tables[:tables]))
        text = compiled.program.lowered(compiled.entries["step"])[0]
        return [len(re.findall(rf"\b{name}\b", text)) for name in ("store", "call", "br")]

    line = "self.seen.add(size=3, note='x')"
    assert operations(line) == operations("pass") < operations(line, tables=1)


@pytest.mark.parametrize("name", ["meadow", "sky", "club"])
def test_a_log_that_is_not_asked_for_keeps_every_strategy(tmp_path, name):
    def decisions(model):
        compiled = compiled_model(model, Build())
        compiled.routine("work")
        return {each.strategy for each in compiled.program.decisions if not each.obstacle}

    source = inspect.getsource(sys.modules[__name__]).partition("STUDIES = ")[0]
    source = "import enum, henad, numpy as np\n" + source[source.index("class Patch") :]
    (tmp_path / "without.py").write_text(re.sub(r"self\.(model\.)?\w+\.add\(.*", "pass", source))
    assert decisions(STUDIES[name][0]) >= decisions(henad.load_models(tmp_path / "without.py").named(name)) > set()


def test_many_texts_and_odd_ones(tmp_path):
    line = "for n in range(60_000): self.seen.add(text='' if n == 7 else f'\\0{self.tick}é{n}🙂')"
    _, tables = recorded(written(tmp_path, columns="text=str", line=line), {"logs": ["seen"]}, steps=3)
    assert tables["seen"]["text"] == ["" if n == 7 else f"\0{t}é{n}🙂" for t in range(3) for n in range(60_000)]


def test_a_wide_log(tmp_path):
    columns = ", ".join(f"c{number}={('int', 'str', 'float')[number % 3]}" for number in range(40))
    values = {f"c{number}": (number, str(number), number / 2)[number % 3] for number in range(40)}
    line = f"self.seen.add({', '.join(f'{name}={value!r}' for name, value in values.items())})"
    _, tables = recorded(written(tmp_path, columns=columns, line=line), {"logs": ["seen"]}, steps=1)
    assert tables["seen"] == {"run_id": [0], "tick": [0], **{name: [value] for name, value in values.items()}}


def test_reading_the_declarations_leaves_the_digest():
    class Fresh(Outbreak):
        pass

    def digest():
        fingerprint = Fingerprint(is_authors, lambda function: "")
        fingerprint.add(Fresh)
        return fingerprint.hexdigest()

    before = digest()
    assert "Person" in [table.name for table in schema_of(Fresh).tables]
    assert digest() == before
