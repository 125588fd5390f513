"""Each mistake is on a line that ends with `# !` and the text that its carets must be under."""

import re

import pytest

import henad
from henad.errors import ModelError

AGENTS = """\
import henad
class Animal(henad.Agent):
    energy: int = 0.5  # ! energy: int = 0.5
class Sheep(Animal):
    foe: "Wolff"  # ! foe: "Wolff"
    rate = henad.Float(1)  # ! rate = henad.Float(1)
class Farm(henad.AgentModel):  # ! class Farm
    id = "Farm"  # ! id = "Farm"
    agents = [Sheep]
    space = henad.Grid()
    grid_width = -1  # ! grid_width = -1
    growth = henad.Float(2, max=1)  # ! henad.Float(2, max=1)
    season = henad.Choice(["wet", "dry"], "dri")  # ! henad.Choice(["wet", "dry"], "dri")
    seed = henad.Int(1)  # ! seed = henad.Int(1)
    palette = ["red"]  # ! palette = ["red"]
    schedule = [
        "step",
        "stpe",  # ! "stpe"
    ]
    stats = {
        "Sheep": henad.count(Sheep),
        "Größe": "cont",  # ! "Größe": "cont"
        "Ages": henad.histogram("step", [2, 1]),  # ! henad.histogram("step", [2, 1])
    }
    def step(self): pass
    @henad.action
    def shear(self, rng):  # ! def shear
        pass
"""
GRID = """\
import henad
class Fire(henad.GridModel):
    id = "fire"
    grid_width = 0  # ! grid_width = 0
    spread = henad.Int(0.5)  # ! henad.Int(0.5)
    neighbourhood = "more"  # ! neighbourhood = "more"
    stats = {"tick": henad.count(1), "On": henad.count(1)}  # ! "tick": henad.count(1)
    def init(self, rgn):  # ! def init
        return 0
    def step(self, cel):  # ! def step
        return cel
"""
NETWORK = """\
import henad
class Person(henad.Agent): pass
class Tie(henad.Edge):
    weight: int = "one"  # ! weight: int = "one"
class Town(henad.NetworkModel):
    id = "town"
    agents = [Person]  # ! Person
    edge = Tie
    max_edges = 0  # ! max_edges = 0
    chunk_size = 0  # ! chunk_size = 0
    def init(self): pass
    def step(self): pass
"""
TAKEN = """\
import henad
class Ant(henad.Agent):
    x: int  # ! x: int
    alive = True  # ! alive = True
class Nest(henad.AgentModel):
    id = "nest"
    agents = [Ant]
    space = henad.Grid()
    width = 5  # ! width = 5
    def init(self): pass
    def step(self): pass
"""
AGENT_RULES = """\
import henad
class Sheep(henad.Agent):
    energy: int = 0.5  # ! energy: int = 0.5
class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep]
    growth = henad.Float(2, max=1)  # ! henad.Float(2, max=1)
    palette = ["red"]  # ! palette = ["red"]
    total: float
    stats = {"Total": "totl"}  # ! "Total": "totl"
    def init(self):
        self.spawn(Sheep).energy += 1
    def step(self):
        self.total += self.growth
        self.total += self.grwth  # ! self.grwth
"""
GRID_RULES = """\
import henad
class Fire(henad.GridModel):
    id = "Fire"  # ! id = "Fire"
    grid_width = 0  # ! grid_width = 0
    wind = henad.Choice(["north", "south"], "east")  # ! henad.Choice(["north", "south"], "east")
    stats = {"On": henad.count(1), "Off": "of"}  # ! "Off": "of"
    def init(self):
        return 1 if self.wind == "north" else 0
    def step(self, cell):
        return cel  # ! cel
"""
# The rule is sound once the type is.
UNCLEAR_TYPE = """\
import henad
class Sheep(henad.Agent):
    foe: "Shep" = None  # ! foe: "Shep" = None
class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep]
    def init(self):
        self.spawn(Sheep).foe = self.spawn(Sheep)
    def step(self): pass
"""
SPACE = """\
import henad
class Ant(henad.Agent): pass
class Nest(henad.AgentModel):
    id = "nest"
    agents = [Ant]
    space = henad.Grid(neighbourhood="more")  # ! henad.Grid(neighbourhood="more")
    mood = henad.Choice([])  # ! henad.Choice([])
    init = 1  # ! init = 1
    def step(self): pass
"""
EVERY_KIND = """\
import henad
import numpy as np
class Patch(henad.Cell):
    grass: "flaot"  # ! grass: "flaot"
    @henad.parallel
    def grow(self, rng):  # ! def grow
        self.grass += rng.random()
        self.gras = 0  # ! self.gras = 0
class Sheep(henad.Agent):
    energy: 5  # ! energy: 5
class Farm(henad.AgentModel):
    id = "farm"
    agents = [Sheep]
    space = henad.Grid(Patch, wrap=True)  # ! henad.Grid(Patch, wrap=True)
    growth = henad.Float(0.1, 0, 1)  # ! henad.Float(0.1, 0, 1)
    mood = henad.Choice("calm", "wild")  # ! henad.Choice("calm", "wild")
    wet = henad.Bool("false")  # ! henad.Bool("false")
    seed = henad.Int(1)  # ! seed = henad.Int(1)
    table: np.ndarray
    schedule = [Patch.grow, "stpe"]  # ! "stpe"
    stats = {"Ages": henad.histogram("growth", [0, 1])}  # ! "Ages": henad.histogram("growth", [0, 1])
    def init(self):
        self.table = np.zeros(self.seed)
        self.spawn(Sheep, self.cell_at(0, 0), energy=2)
    def step(self):
        self.table[0] += self.growth
        print(self.mood == "wild", self.cell_at(0, 0).grass)
        print(shep)  # ! shep
"""
FOUND_WHILE_COMPILING = """\
import henad
import numpy as np
class Ant(henad.Agent):
    x: int  # ! x: int
    trail: list[bytearray]  # ! trail: list[bytearray]
    reach: range
class Nest(henad.AgentModel):
    id = "nest"
    agents = [Ant]
    space = henad.Grid()
    table: np.ndarray
    def init(self):
        self.table = np.zeroz(3)  # ! np.zeroz(3)
        self.spawn(Ant, self.cell_at(0, 0)).trail.append(1)
    def step(self):
        self.table[0] += 1
"""
STAT_ARGUMENT = """\
import henad
class Life(henad.GridModel):
    id = "life"
    stats = {"On": lambda cell: cell, "Size": lambda gird: gird.size}  # ! lambda gird: gird.size
    def init(self, rng):
        return rng.rand()  # ! rng.rand()
    def step(self, cell):
        return cell
"""
NO_INIT = """\
import henad
import numpy as np
class Ant(henad.Agent):
    load: int
class Nest(henad.AgentModel):  # ! class Nest
    id = "nest"
    agents = [Ant]
    table: np.ndarray
    def setup(self):
        self.table = np.zeros(3)
    def step(self):
        self.spawn(Ant).lode = 1  # ! self.spawn(Ant).lode = 1
        self.table[0] += 1
class Hill(Nest):
    id = "hill"
    agents = Ant  # ! agents = Ant
    def init(self):
        print(ants)  # ! ants
class Fire(henad.GridModel):  # ! class Fire
    id = "fire"
    stats = {"On": henad.count(1)}
    def init(self):
        return on  # ! on
"""
AS_IN_MESA = """\
import henad
class Person(henad.Node):
    def __init__(self, model):  # ! def __init__
        self.model, self.wealth = model, 1
class Town(henad.NetworkModel):
    id = "town"
    agents = [Person]
    directed = "no"  # ! directed = "no"
    def init(self):
        print(self.spawn(Person).wealth)  # ! self.spawn(Person).wealth
    def step(self):
        print(self.all(Person)[0].model.tik)  # ! self.all(Person)[0].model.tik
"""
FILES = [
    *(EVERY_KIND, FOUND_WHILE_COMPILING, AGENTS, GRID, NETWORK, TAKEN, AGENT_RULES, GRID_RULES, UNCLEAR_TYPE, SPACE),
    *(STAT_ARGUMENT, NO_INIT, AS_IN_MESA),
]


@pytest.mark.parametrize("text", FILES, ids=range(len(FILES)))
def test_one_attempt_points_at_every_mistake(text, tmp_path):
    (tmp_path / "bad.py").write_text(text, encoding="utf-8")
    with pytest.raises(ModelError) as raised:
        for model in henad.load_models(tmp_path / "bad.py").values():
            henad.Simulation(model)
    shown = re.findall(r"^bad.py:(\d+): .*\n(.*)\n( *)(\^+)$", str(raised.value), re.MULTILINE)
    marked = {number: line.partition("# ! ")[2] for number, line in enumerate(text.splitlines(), 1) if "# !" in line}
    assert [int(number) for number, *_ in shown] == list(marked)
    assert len(str(raised.value).splitlines()) == 3 * len(marked)
    assert not re.search(r"\b_[^_]\w*_\b", str(raised.value))
    for number, line, indent, carets in shown:
        under, expected = line[len(indent) :][: len(carets)], marked[int(number)]
        assert under.startswith(expected) if expected.startswith(("class", "def")) else under == expected, line


def test_an_assignment_to_an_unknown_attribute_shows_how_to_declare_it(tmp_path):
    (tmp_path / "bad.py").write_text(NO_INIT, encoding="utf-8")
    with pytest.raises(ModelError, match=r"did you mean 'load'.*declared in the class, as in `lode: float = 0`"):
        henad.load_models(tmp_path / "bad.py")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"default": 2, "max": 1}, "the default 2 is above max 1$"),
        ({"default": -1, "min": 0}, "the default -1 is below min 0$"),
        ({"default": 0, "min": 1, "max": -1}, "min 1 is above max -1$"),
        ({"default": 0, "max": float("inf")}, "max must be a finite number; leave it out"),
        ({"default": 0, "mni": 0}, "did you mean 'min'"),
    ],
)
def test_a_bad_parameter_outside_a_loaded_file_is_refused_at_once(arguments, message):
    with pytest.raises(ModelError, match=message):
        henad.Float(**arguments)
