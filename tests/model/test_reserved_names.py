"""Only documented names are reserved. An author can give any other to a field, a parameter or a method."""

import re

import pytest

import henad
from henad.errors import ModelError
from henad.kernels.agents.classes import CompiledAgents
from henad.model.base import Build
from tests.model.editors.farm import Farm, Village
from tests.support import ROOT, cli, rows, subcommand

ONCE_TAKEN = """
    members description schema validate declared_stats declared_actions is_built_in backend cpu_twin holds_gil
    stream_schemes program rule_kernel type_name _schema _snapshot _digest _added _sides _place _row _world
    _table _fields _reset _paint _shade _die _is_own _has_expired _new_agent _node _join _x _y _offset_to
""".split()  # noqa: SIM905
DECLARATIONS = {
    "field": ("    {name}: int = 2\n", "self.{name}"),
    "constant": ("    {name} = 2\n", "self.{name}"),
    "method": ("    def {name}(self):\n        return 2\n", "self.{name}()"),
    "parameter": ("    {name} = henad.Int(2)\n", "self.{name}"),
}
NETWORK = """
class Patch(henad.Cell):
{row}
class Tie(henad.Edge):
{row}
class Person(henad.Node):
{row}
    @henad.parallel
    def walk(self):
        self.move_by(0.1, 0)

class Named(henad.NetworkModel):
    agents, edge, space = [Person], Tie, henad.Plane(Patch)
    world_width = world_height = 3
{model}
    def init(self):
        for _ in range(4):
            self.spawn(Person, self.rng.random(), 1)
        self.link_at_random(3)

    def step(self):
        self.all()[0].spawn().die()

    def measure(self):
        person = self.all()[0]
        return (self.total() + person.total() + person.cell.total() + person.edges[0].total()) / 4
"""
GRID = """
class Named(henad.GridModel):
    grid_width = grid_height = 3
{model}
    def init(self, rng):
        return rng.chance(0.5)

    def step(self, cell):
        return cell

    def measure(self):
        return self.total()
"""
PLAIN = """
class Named(henad.PlainModel):
{model}
    def init(self):
        pass

    def step(self):
        pass

    def measure(self):
        return self.total()
"""


def body(form):
    declaration, use = (lambda name, text=text: text.format(name=name) for text in DECLARATIONS[form])
    declarations, total = "".join(map(declaration, ONCE_TAKEN)), " + ".join(map(use, ONCE_TAKEN))
    return f"{declarations}    def total(self):\n        return {total}\n"


@pytest.mark.parametrize("form", DECLARATIONS)
@pytest.mark.parametrize("template", [NETWORK, GRID, PLAIN], ids=["network", "grid", "plain"])
def test_an_undocumented_name_is_free(template, form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = f'    id = "named"\n    stats = {{"Total": "measure"}}\n{body(form)}'
    text = template.format(row=body("field" if form == "parameter" else form), model=model)
    (tmp_path / "named.py").write_text(f"import henad\n{text}")
    for folder, flags in (("compiled", ""), ("in_python", "--no-jit")):
        cli(f"--models named.py named --reps 2 --steps 2 --out {folder} {flags}")
        assert [run["Total:final"] for run in rows(f"{folder}/runs.csv")] == [str(2 * len(ONCE_TAKEN))] * 2
    subcommand("replay compiled 0 --models named.py")


@pytest.mark.parametrize("model", [Farm, Village])
def test_all_that_henad_adds_to_a_class_is_documented_or_has_underscores_at_both_ends(model):
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("models.md", "agents.md", "networks.md"))
    tables = CompiledAgents.of(model, Build(jit=False)).tables.values()
    classes = [cls for table in tables for cls in table.classes]
    ours = {
        name for cls in classes for base in cls.__mro__ if base.__module__.startswith("henad") for name in vars(base)
    }
    authors = {name for cls in classes for name in cls._public_}
    free = {name for name in ours - authors - {"schema"} if not (name.startswith("_") and name.endswith("_"))}
    assert [name for name in free if not re.search(rf"`{name}\b", manual)] == []


class Ant(henad.Agent):
    pass


@pytest.mark.parametrize(
    ("on_model", "on_agent", "message"),
    [
        ({"__annotations__": {"name": str}}, {}, "'name' is a setting of the model, so the field Nest.name needs"),
        ({"__annotations__": {"schedule": list[int]}}, {}, "'schedule' is a setting of the model"),
        ({"__annotations__": {"tick": int}}, {}, "Nest already has 'tick' from henad"),
        ({"schedule": lambda self: 1}, {}, "schedule lists the passes of a tick"),
        ({"stats": henad.Int(1)}, {}, "every model has an attribute 'stats'"),
        ({}, {"__annotations__": {"alive": bool}}, "Worker already has 'alive' from henad"),
        ({}, {"__annotations__": {"model": str}}, "Worker already has 'model' from henad"),
        ({}, {"__annotations__": {"_row_": int}}, "Worker._row_ needs another name"),
        ({"_world_": lambda self: 1}, {}, "Nest._world_ needs another name"),
    ],
)
def test_a_reserved_name_gets_an_error(on_model, on_agent, message):
    with pytest.raises(ModelError, match=message):
        worker = type(Ant)("Worker", (Ant,), on_agent)
        members = {"id": "nest", "agents": [worker], "init": lambda self: None, "step": lambda self: None}
        henad.Simulation(type("Nest", (henad.AgentModel,), members | on_model), jit=False)
