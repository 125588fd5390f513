import pytest

from henad.compiler.frontend import functions
from henad.kernels.agents.classes import CompiledAgents
from henad.kernels.model_files import load_models
from henad.model.base import Build
from tests.support import ROOT


def texts_of(file):
    (model,) = load_models(ROOT / file).values()
    compiled = CompiledAgents.of(model, Build())
    return [compiled.program.lowered(compiled.entries[name])[0] for name in ("init", "step", "sample")]


@pytest.mark.parametrize("file", ["examples/wolves_and_sheep.py", "tests/model/published/flocking.py"])
def test_the_code_is_the_same_without_them(file, monkeypatch):
    with_them = texts_of(file)
    monkeypatch.setattr(functions, "remembered", lambda code, definition, values, expand: expand())
    assert texts_of(file) == with_them
