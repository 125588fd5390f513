"""What `henad/model` declares for editors is what the kernels supply, and the manual lists it."""

import ast
import inspect
import itertools
import re
import subprocess
import sys
from pathlib import Path

import pytest

import henad
from henad.kernels.agents import abilities, network_abilities
from henad.kernels.agents.queries import Query
from henad.kernels.grid import cells
from tests.model.editors import farm
from tests.support import ROOT

SUPPLIERS = {
    henad.Agent: [
        abilities.AnyAgent,
        abilities.OwnAgent,
        abilities.GridAgent,
        abilities.OwnGridAgent,
        abilities.PlaneAgent,
        abilities.OwnPlaneAgent,
        abilities.CoveredPlaneAgent,
    ],
    henad.Cell: [abilities.AnyCell, abilities.OwnCell, abilities.GridCell],
    henad.AgentModel: [abilities.AnyModel, abilities.ModelWithCells, abilities.ModelWithGrid, abilities.ModelWithPlane],
    henad.Node: [network_abilities.AnyNode],
    henad.Edge: [network_abilities.AnyEdge],
    henad.NetworkModel: [network_abilities.LinkedModel, network_abilities.Generators],
    henad.Cells: [cells.WholeGrid],
}
SIDES = {*henad.Grid.size, *henad.Plane.size}  # parameters that a space adds


def declarations(cls):
    """The statements that declare each public name under `TYPE_CHECKING`, and its docstring."""
    tree = ast.parse(inspect.getsource(cls)).body[0]
    block = [each for node in tree.body if isinstance(node, ast.If) for each in node.body]
    block += [node for node in tree.body if getattr(node, "name", "") == "die"]
    found = {}
    for node, following in itertools.pairwise([*block, None]):
        if isinstance(node, ast.FunctionDef):
            found[node.name] = [*found.get(node.name, ([], ""))[0], node], ast.get_docstring(node)
        elif isinstance(node, ast.AnnAssign):
            found[node.target.id] = [node], following.value.value if isinstance(following, ast.Expr) else None
    return {name: each for name, each in found.items() if not name.startswith("_")}


def supplied(cls):
    bodies = (vars(base) for mixin in SUPPLIERS[cls] for base in mixin.__mro__)
    return [(name, member) for body in bodies for name, member in body.items() if not name.startswith("_")]


def is_method(node):
    return isinstance(node, ast.FunctionDef) and "property" not in map(ast.unparse, node.decorator_list)


@pytest.mark.parametrize("cls", SUPPLIERS)
def test_each_member_is_declared_and_documented(cls):
    declared = declarations(cls)
    assert set(declared) - SIDES == {name for name, _ in supplied(cls)}
    assert [name for name, (_, docstring) in declared.items() if not docstring] == []
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("models.md", "agents.md", "networks.md"))
    assert [name for name in declared if not re.search(rf"`(\w+\.)?{name}[`(]", manual)] == []


@pytest.mark.parametrize("cls", SUPPLIERS)
def test_each_method_takes_the_declared_arguments(cls):
    for name, member in supplied(cls):
        forms = declarations(cls)[name][0]
        assert inspect.isfunction(member) == is_method(forms[0]), name
        if inspect.isfunction(member):
            function = inspect.getclosurevars(member).nonlocals.get("method", member)  # behind `@sequential`
            parameters = inspect.signature(function).parameters.values()
            names = [
                each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
            ]
            assert names in [[each.arg for each in form.args.posonlyargs + form.args.args] for form in forms], name
            assert not function.__doc__, f"{name} is documented where it is declared"


def test_every_mixin_with_public_members_is_compared():
    mixins = [
        each
        for module in (abilities, network_abilities)
        for each in vars(module).values()
        if isinstance(each, type) and each.__module__ == module.__name__
        if any(not name.startswith("_") for name in vars(each))
    ]
    assert set(mixins) <= {base for group in SUPPLIERS.values() for mixin in group for base in mixin.__mro__}


def test_a_selection_has_the_declared_operations():
    declared = re.findall(r"def (\w+)", inspect.getsource(henad.Selection))
    assert {*declared, "__iter__", "__contains__", "count", "index"} <= set(vars(Query))


def test_every_draw_is_documented():
    draws = {name: member for name, member in vars(henad.Rng).items() if not name.startswith("_")}
    manual = (ROOT / "docs/models.md").read_text()
    assert [name for name, member in draws.items() if not member.__doc__] == []
    assert [name for name, member in draws.items() if callable(member) and f"`{name}(" not in manual] == []


def test_editors_see_each_name_of_the_package():
    block = next(node for node in ast.parse(inspect.getsource(henad)).body if isinstance(node, ast.If))
    assert {alias.asname: node.module for node in block.body for alias in node.names} == henad._HOMES
    assert [name for name in henad.__all__ if not getattr(henad, name).__doc__] == []


def test_declaring_a_grid_model_with_a_python_helper_loads_nothing_heavy():
    code = "import sys, henad; henad.python, henad.GridModel; print({'numpy', 'numba', 'llvmlite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip() == "set()"


def test_mypy_finds_each_slip_and_nothing_else():
    file = Path(farm.__file__)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", file]
    output = subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stdout
    wrong = {number for number, line in enumerate(file.read_text().splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"farm\.py:(\d+): error", output))) == wrong, output
    assert '"Sheep" has no attribute "neer"' in output


@pytest.mark.parametrize("model", [farm.Farm, farm.Village, farm.LoyalVoters])
def test_an_annotated_model_runs(model):
    samples = []
    for jit in (True, False):
        simulation = henad.Simulation(model, seed=3, jit=jit)
        simulation.step(5)
        samples.append(simulation.sample())
    assert samples[0] == samples[1]
    assert all(samples[0].values())
