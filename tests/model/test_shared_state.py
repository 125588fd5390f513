import pytest

import henad
from henad.kernels.shared_state import SharedState

MODEL = """
import array, itertools, logging, threading
import henad, settings

TOTAL, IDS, CELLS, LOCK, LOG = 0, itertools.count(), array.array("i", [0]), threading.Lock(), logging.getLogger("m")

def remember(seen=[]): seen.append(1)
def tally(): tally.calls = 1
def counter():
    count = 0
    def bump():
        nonlocal count
        count += 1
    return bump
bump = counter()

class Shared(henad.PlainModel):
    id = "shared"
    stats = {{"Tick": "tick"}}
    def init(self): ...
    def step(self):
        global TOTAL, LATE
        {}
"""


@pytest.mark.parametrize(
    ("statement", "changed"),
    [
        ("TOTAL += 1", "TOTAL"),
        ("LATE = 1; self.late = LATE", "LATE"),
        ("next(IDS)", "IDS"),
        ("CELLS[0] = 1", "CELLS"),
        ("settings.RATE = 2", "RATE"),
        ("Shared.best = 1", "Shared.best"),
        ("remember()", "remember"),
        ("tally()", "tally"),
        ("bump()", "bump"),
        ("with LOCK: LOG.info(settings.RATE)", None),
    ],
)
def test_the_variable_that_a_step_changes_is_named(tmp_path, statement, changed):
    (tmp_path / "settings.py").write_text("RATE = 1")
    (tmp_path / "shared.py").write_text(MODEL.format(statement))
    model = henad.load_models(tmp_path / "shared.py")["shared"]
    shared = SharedState(model)
    assert shared.changed_variable() is None
    model().step()
    assert shared.changed_variable() == changed
