"""A start that finds its translation in the cache does all that one without it does."""

import contextlib
import functools
import importlib
import logging
import math
import os
import resource
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.compiler import cache
from henad.compiler.bridge import leaves
from henad.compiler.program import Program
from henad.kernels import compiled, translations
from henad.loading.translation_inputs import TranslationInputs, Unaccountable
from henad.model.base import Build
from tests.support import cli, tables

ROOT = Path(__file__).parents[2]
IS_WANTED = translations.is_wanted  # before `conftest.py` replaces it


class Starts:
    """Each `with` block stands for a new process."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.written, self._patch = folder, [], monkeypatch
        translate, write = Program.translate, translations.CacheEntry.write

        def noted_translate(*arguments):
            self.has_translated = True
            return translate(*arguments)

        def noted_write(entry, *arguments):
            write(entry, *arguments)
            self.written += [entry._path] * entry._path.exists()

        monkeypatch.setattr(Program, "translate", noted_translate)
        monkeypatch.setattr(translations.CacheEntry, "write", noted_write)
        monkeypatch.setattr(cache, "is_package_as_imported", lambda: True)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        monkeypatch.syspath_prepend(folder)

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    @contextlib.contextmanager
    def __call__(self, *, is_cached=True):
        self.has_translated = False
        self._patch.setattr(translations, "is_wanted", IS_WANTED if is_cached else lambda build: False)
        self._patch.setattr(compiled.CompiledModel, "_made", {})
        importlib.invalidate_caches()
        try:
            yield
        finally:
            for path in self.folder.glob("*.py"):
                sys.modules.pop(path.stem, None)

    def sample(self):
        """A plain import, unlike `load_models`, gives a module the same name whatever its text."""
        with self():
            return henad.Simulation(importlib.import_module("kept_model").Kept).sample()


@pytest.fixture
def starts(tmp_path, monkeypatch):
    yield (made := Starts(tmp_path, monkeypatch))
    for path in made.written:
        path.unlink(missing_ok=True)


def grid_model(head, value, members=""):
    return f"""
import math, os, sys
import henad
{textwrap.dedent(head)}
class Kept(henad.GridModel):
    id = "kept"
    grid_width = grid_height = 1
    stats = {{"Value": lambda self, grid: float({value})}}
    {members}
    def init(self): return 0
    def step(self, cell): return cell
"""


# Each way that a number can get from outside into a rule: what comes before the model, and how the rule reads it.
WAYS = {
    "global": ("GLOBAL = knob('global')", "GLOBAL"),
    "array": ("ARRAY = np.arange(knob('array') + 1)", "ARRAY[-1]"),
    "length": ("ITEMS = (0,) * knob('length')", "len(ITEMS)"),
    "nested": ("NESTED = {'a': [(1, knob('nested'))]}", "NESTED['a'][0][1]"),
    "type": ("TYPED = [True, 1, 1.0][knob('type') - 1]", "[3, 2, 1][isinstance(TYPED, int) + isinstance(TYPED, bool)]"),
    "closure": ("def made(n):\n    return lambda: n\nclosure = made(knob('closure'))", "closure()"),
    "default": ("def default(n=knob('default')): return n", "default()"),
    "keyword": ("def keyword(*, n=knob('keyword')): return n", "keyword()"),
    "marked": ("def marked(): pass\nmarked.n = knob('marked')", "marked.n"),
    "class": ("class Base: n = knob('class')\nclass Settings(Base): pass", "Settings.n"),
    "enum": ("class Level(enum.IntEnum): A = knob('enum')", "Level.A"),
    "tuple": ("class Pair(typing.NamedTuple):\n    n: int = knob('tuple')", "Pair().n"),
    "instance": ("@dataclasses.dataclass\nclass Box:\n    n: int\nBOX = Box(knob('instance'))", "BOX.n"),
    "partial": ("partial = functools.partial(max, knob('partial'))", "partial(0)"),
    "choice": ("chosen = [lambda: 1, lambda: 2, lambda: 3][knob('choice') - 1]", "chosen()"),
    "builtin": ("if knob('builtin') > 1:\n    def abs(x): return SHADOW\nSHADOW = knob('builtin')", "abs(-1)"),
    "module": ("import kept_helper", "kept_helper.N"),
    "helper": ("from kept_helper import helper", "helper()"),
    "hint": (
        "Result = [int, float, bool][knob('hint') - 1]\n@henad.python\ndef hinted() -> 'Result': return True",
        "3 if isinstance(hinted(), bool) else 1 + isinstance(hinted(), float)",
    ),
    "registered": (
        "class Base2(abc.ABC): pass\nclass Base3(abc.ABC): pass\nclass Leaf: pass\n"
        "for base in (Base2, Base3)[: knob('registered') - 1]: base.register(Leaf)",
        "1 + isinstance(Leaf(), Base2) + isinstance(Leaf(), Base3)",
    ),
    "attribute": ("", "self.ATTRIBUTE"),
    "data": ("", "self.DATA.sum()"),
}
HEAD = """
import abc, dataclasses, enum, functools, typing
import numpy as np
def knob(name): return int(os.environ["KNOB_" + name])
"""


def set_knobs(starts, monkeypatch, knobs):
    for name, value in knobs.items():
        monkeypatch.setenv(f"KNOB_{name}", str(value))
    helper = f"import os\nN = int(os.environ['KNOB_module'])\ndef helper(): return {knobs['helper']}\n"
    starts.write("kept_helper.py", helper)
    starts.write("data.csv", f"{knobs['data']}\n")


def write_model_of_all_ways(starts):
    head = HEAD + "\n".join(head for head, _ in WAYS.values())
    value = " + ".join(f"4**{place} * ({read})" for place, (_, read) in enumerate(WAYS.values()))
    members = "ATTRIBUTE = knob('attribute'); DATA = henad.DataFile('data.csv')"
    starts.write("kept_model.py", grid_model(head, value, members))


def expected(knobs):
    return {"Value": sum(4**place * knobs[name] for place, name in enumerate(WAYS))}


@pytest.mark.slow
def test_a_change_by_any_way_is_translated_and_then_kept(starts, monkeypatch):
    write_model_of_all_ways(starts)
    for changed in ({}, *({name: 2} for name in WAYS)):
        set_knobs(starts, monkeypatch, knobs := dict.fromkeys(WAYS, 1) | changed)
        assert (starts.sample(), starts.has_translated) == (expected(knobs), True), changed
        assert (starts.sample(), starts.has_translated) == (expected(knobs), False), changed


@pytest.mark.slow
def test_any_series_of_changes_gives_the_present_values(starts, monkeypatch):
    write_model_of_all_ways(starts)
    seen = []

    @settings(max_examples=8)
    @given(st.lists(st.tuples(st.sampled_from(list(WAYS)), st.integers(1, 3)), max_size=3))
    def check(changes):
        for count in range(len(changes) + 1):
            set_knobs(starts, monkeypatch, knobs := dict.fromkeys(WAYS, 1) | dict(changes[:count]))
            assert (starts.sample(), starts.has_translated) == (expected(knobs), knobs not in seen)
            seen.append(knobs)

    check()


KNOB = "int(os.environ['KNOB'])"
UNSEEN = {
    "import": (f"class Held: n = {KNOB}\ndef read():\n    from kept_model import Held\n    return Held.n", "read()"),
    "descriptor": (f"class Lazy:\n    def __get__(self, *_): return {KNOB}\nclass Held: n = Lazy()", "Held.n"),
    "metaclass": (
        f"class Meta(type):\n    def __getattr__(cls, name):\n        if name != 'n': raise AttributeError(name)\n"
        f"        return {KNOB}\nclass Held(metaclass=Meta): pass",
        "Held.n",
    ),
    "module as a value": (f"math.knob = {KNOB}\ndef read(module): return module.knob", "read(math)"),
    "documentation": (f"def helper(): pass\nhelper.__doc__ = 'x' * {KNOB}", "len(helper.__doc__)"),
    "library's class": (f"import collections\ncollections.Counter.knob = {KNOB}", "collections.Counter.knob"),
    "absent from a library": (f"if {KNOB} == 2: math.absent = 2", "getattr(math, 'absent', 1)"),
    "built-in model's variable": (
        f"from henad.builtin import sir\nsir.knob = {KNOB}\nclass Held: module = sir",
        "Held.module.knob",
    ),
    "numpy's setting": (f"import numpy as np\nnp.setbufsize(8192 * {KNOB})", "np.getbufsize() // 8192"),
    "class among others": (f"import threading\nclass Held: n, lock = {KNOB}, threading.Lock()", "Held.n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", UNSEEN)
def test_what_the_key_cannot_vouch_for_is_not_kept(starts, monkeypatch, request, way):
    for name in ("math.knob", "math.absent", "collections.Counter.knob", "henad.builtin.sir.knob"):
        monkeypatch.setattr(name, 0, raising=False)  # so that it is removed at the end
    del math.absent
    request.addfinalizer(lambda: vars(math).setdefault("absent", 0))
    request.addfinalizer(functools.partial(np.setbufsize, np.getbufsize()))
    starts.write("kept_model.py", grid_model(*UNSEEN[way]))
    for knob in (1, 2):
        monkeypatch.setenv("KNOB", str(knob))
        assert (starts.sample(), starts.written) == ({"Value": knob}, [])


PATCHED = """
import henad

class Person(henad.Agent):
    pass

class Kept(henad.AgentModel):
    id, agents = "kept", [Person]
    drawn: int
    stats = {"Speed": lambda model: sum(each.speed for each in model.all(Person)), "Drawn": lambda model: model.drawn}
    def init(self):
        self.spawn(Person)
        self.drawn = self.rng.loaded_die()
    def step(self): pass
"""


@pytest.mark.slow
def test_what_a_script_sets_on_henads_own_classes_counts(starts, monkeypatch):
    starts.write("kept_model.py", PATCHED)
    dice = {1: lambda rng: 1, 2: lambda rng: 2}
    for speed, drawn, is_new in [(1, 1, True), (2, 1, True), (2, 2, True), (1, 1, False)]:
        monkeypatch.setattr(henad.Agent, "speed", speed, raising=False)
        monkeypatch.setattr(henad.Rng, "loaded_die", dice[drawn], raising=False)
        assert (starts.sample(), starts.has_translated) == ({"Speed": speed, "Drawn": drawn}, is_new)


@pytest.mark.slow
def test_a_text_that_only_resembles_the_code_in_memory_is_not_kept(starts):
    """The helper is edited and changed back while a notebook has it imported."""
    text = "def helper():\n    n = 1\n    if n > 5:\n        n += 1\n{}    n += 1\n    return n\n"
    starts.write("kept_helper.py", text.format(""))
    starts.write("kept_model.py", grid_model("from kept_helper import helper", "helper()"))
    with starts():
        model = importlib.import_module("kept_model").Kept
        for indent in ("    ", ""):
            starts.write("kept_helper.py", text.format(indent))
            compiled.CompiledModel._made.clear()
            henad.Simulation(model)
    assert starts.sample() == {"Value": 2}


@pytest.mark.slow
def test_code_that_is_replaced_in_place_is_read_again(starts):
    """As IPython's autoreload does. The old code's translation would be kept under the new one's key."""
    starts.write("kept_model.py", grid_model("def one(): return 1\ndef two(): return 2", "one()"))
    with starts():
        module = importlib.import_module("kept_model")
        assert henad.Simulation(module.Kept).sample() == {"Value": 1}
        module.one.__code__ = module.two.__code__
        assert henad.Simulation(module.Kept).sample() == {"Value": 2}


@pytest.mark.slow
def test_a_damaged_file_is_translated_again(starts):
    starts.write("kept_model.py", grid_model("", "7"))
    starts.sample()
    (path,) = starts.written
    assert (starts.sample(), starts.has_translated) == ({"Value": 7}, False)
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        path.write_bytes(damaged)
        assert (starts.sample(), starts.has_translated) == ({"Value": 7}, True)
    cache.write(path, b"whole, but no translation")
    assert (starts.sample(), starts.has_translated) == ({"Value": 7}, True)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HENAD_CACHE_DIR", str(tmp_path))
    assert cache.writable()
    return cache.cache_directory()


def open_to_group(path):
    path.chmod(path.stat().st_mode | 0o070)


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, 12345, -1)


@pytest.mark.parametrize("expose", [open_to_group, give_away])
def test_a_file_that_another_user_could_write_is_not_read(empty_cache, expose):
    cache.write(path := cache.path_for("code"), b"code")
    assert cache.read(path) == b"code"
    expose(path)
    assert cache.read(path) is None


@pytest.mark.parametrize("expose", [open_to_group, give_away])
def test_a_folder_that_another_user_could_write_gives_way_to_a_private_one(empty_cache, expose):
    cache.write(path := cache.path_for("code"), b"code")
    expose(empty_cache)
    assert cache.read(path) is None
    cache.write(own := cache.path_for("code"), b"new")
    assert (own.parent.name, cache.read(own)) == (f"compiled-{os.geteuid()}", b"new")
    expose(own.parent)
    assert (cache.read(own), cache.writable(), cache.is_folder_trusted()) == (None, False, False)


@pytest.mark.parametrize("expose", [open_to_group, give_away])
def test_a_key_that_another_user_could_write_gives_way_to_one_that_lasts(empty_cache, expose):
    new_process = functools.partial(cache._key.__wrapped__, empty_cache)
    planted = new_process()
    expose(empty_cache.with_name("snapshot-key"))
    assert planted != new_process() == new_process()


@pytest.mark.slow
def test_numba_reads_no_file_that_another_user_could_write(empty_cache, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    source = "import numba\nleaf = numba.cfunc('int64()', cache=CACHE)(lambda: 1)"

    def hits():
        return leaves._compiled.__wrapped__(source).cache_hits

    assert [hits(), hits()] == [0, 1]
    empty_cache.chmod(0o755)
    open_to_group(next(empty_cache.rglob("*.nbi")))
    assert hits() == 0


@pytest.mark.parametrize("size", [100, 100_000])
def test_a_full_disk_leaves_nothing_behind(empty_cache, size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        cache.write(cache.path_for("code"), bytes(size))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(empty_cache.iterdir()) == []


def test_nothing_is_kept_by_a_process_whose_package_has_been_upgraded(monkeypatch):
    newest = max(path.stat().st_ctime for path in (ROOT / "henad").rglob("*.py"))
    for imported_at, answer in ((newest - 1, False), (newest + 3600, True)):
        monkeypatch.setattr(cache, "IMPORTED_AT", imported_at)
        assert cache.is_package_as_imported() is answer


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.0, 0.0, -0.0, "1", b"1", "", np.int8(1), np.float32(1), range(1), len, int])
    | st.builds(np.ones, st.sampled_from([1, (1, 1), 2]), st.sampled_from([int, float, np.uint64])),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=2, max_size=12))
def test_unlike_values_have_unlike_keys(values):
    texts = {}
    for value in values:
        assert texts.setdefault(TranslationInputs([value], "").digest, repr(value)) == repr(value)


def test_the_key_tells_one_object_from_two_equal_ones():
    one = [1]
    assert len({TranslationInputs([pair], "").digest for pair in ([one, one], [one, [1]], [[1], [1]])}) == 2


@pytest.mark.parametrize("value", [os.environ, sys.stdout, iter([1]), np.random.default_rng(), np.array([None])])
def test_the_key_refuses_what_it_cannot_see_into(value):
    with pytest.raises(Unaccountable):
        TranslationInputs([value], "")


FAILING = """
import dataclasses, logging, threading
import numpy as np
import henad

LOCK, CALLS = threading.Lock(), []

class Broke(Exception):
    def __init__(self, who): self.who = who
    def __str__(self): return f"agent with {self.who.wealth} is broke"

@dataclasses.dataclass
class Purse:
    coins: list[int]

@henad.python
def note(agent, purse) -> float:
    with LOCK:
        logging.getLogger("kept").info("%s %s", type(agent).__name__, purse)
    return sum(purse.coins) / 2

class Person(henad.Agent):
    wealth: float
    purse: Purse | None
    def color(self): return COLOUR

class Kept(henad.AgentModel):
    id, agents = "kept", [Person]
    stats = {"Wealth": lambda model: sum(each.wealth for each in model.all(Person))}
    def init(self): self.spawn(Person, purse=Purse([1, 2]))
    def step(self):
        for each in self.all(Person):
            each.purse.coins.append(self.tick)
            each.wealth += note(each, each.purse) + np.sinc(each.wealth) + np.ptp(np.array(each.purse.coins))
            if self.tick == 2:
                raise Broke(each)
"""


@pytest.mark.slow
@pytest.mark.parametrize("colour", ["3", "open('file')"])
def test_helpers_the_bridge_views_and_errors_are_the_same(starts, caplog, colour):
    starts.write("kept_model.py", FAILING.replace("COLOUR", colour))
    caplog.set_level(logging.INFO, "kept")

    def story(is_cached):
        caplog.clear()
        with starts(is_cached=is_cached):
            simulation = henad.Simulation(importlib.import_module("kept_model").Kept)
            simulation.step()
            try:
                seen = repr(simulation.view())
            except henad.HenadError as error:
                seen = str(error)
            sample = simulation.sample()
            with pytest.raises(henad.HenadError, match="is broke") as failure:
                simulation.step(5)
        return sample, seen, str(failure.value), [each.message for each in caplog.records if each.name == "kept"]

    assert story(False) == story(True) == (warm := story(True))
    assert not starts.has_translated
    assert warm[3][0].startswith("Person Purse(coins=[1, 2, ")
    assert ("kept_model.py:25" in warm[1]) == (colour != "3")


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [
        "examples/forest_fire.py",
        "examples/invasion.py",
        "examples/wolves_and_sheep.py",
        "examples/opinions.py",
        "examples/queue_mm1.py",
        "tests/model/published/order_book.py",
    ],
)
def test_a_study_writes_the_same_tables(starts, tmp_path, file):
    (id,) = henad.load_models(ROOT / file)
    for name in ("plain", "first", "second"):
        with starts(is_cached=name != "plain"):
            cli(id, "--models", ROOT / file, "--steps 5 --reps 2", "--out", tmp_path / name)
    assert not starts.has_translated
    assert tables(tmp_path / "plain") == tables(tmp_path / "first") == tables(tmp_path / "second")


WIDENING = """
import henad

class Person(henad.Agent):
    def color(self): return len(self.model.counts or [0.5, None])

class Kept(henad.AgentModel):
    id, agents = "kept", [Person]
    counts: list
    stats = {"Sum": lambda model: sum(model.counts)}
    def init(self):
        self.counts = [1, 2, 3]
        self.spawn(Person)
    def step(self): pass
"""


@pytest.mark.slow
@pytest.mark.parametrize("is_cached", [False, True])
def test_a_colour_that_would_widen_a_field_is_refused_and_spoils_no_run(starts, is_cached):
    starts.write("kept_model.py", WIDENING)
    with starts(is_cached=is_cached):
        model = importlib.import_module("kept_model").Kept
        for _ in range(2):
            simulation = henad.Simulation(model)
            assert simulation.sample() == {"Sum": 6}
            with pytest.raises(henad.HenadError, match="annotate the field in full"):
                simulation.view()


TABLES = """
import henad

class Person(henad.Node):
    age: float

class Kept(henad.NetworkModel):
    id, agents = "kept", [Person]
    people, contacts = henad.Table("people.csv"), henad.Graph("contacts.csv")
    stats = {
        "Age": lambda model: sum(each.age for each in model.all(Person)),
        "North": lambda model: sum(row.town == "north" for row in model.people),
        "Links": lambda model: sum(each.degree for each in model.all(Person)) / 2,
    }
    def init(self):
        for row in self.people:
            self.spawn(Person, age=row.age or 0)
        self.link_graph(self.contacts, list(self.all(Person)))
    def step(self): pass
"""


@pytest.mark.slow
def test_tables_are_read_anew_with_the_same_messages(starts, caplog):
    starts.write("kept_model.py", TABLES)
    for people, contacts, sample in [
        ("1,north\n2,south\n3,north", "0,1,5\n1,2,5", {"Age": 6, "North": 2, "Links": 2}),
        ("1.5,south\n,south\n3,north", "0,1,5\n1,2,5", {"Age": 4.5, "North": 1, "Links": 2}),
        ("1.5,south\n,south\n3,north", "0,1,5\n1,2,5\n0,2,5", {"Age": 4.5, "North": 1, "Links": 3}),
    ]:
        starts.write("people.csv", f"age,town\n{people}\n")
        starts.write("contacts.csv", f"source,target,hours\n{contacts}\n")
        for is_first in (True, False):
            caplog.clear()
            assert (starts.sample(), starts.has_translated) == (sample, is_first)
            assert caplog.text.count("the edges have no field 'hours'") == 1


BUSY = """
import math
import henad

class Person(henad.Agent):
    x: float

class Kept(henad.AgentModel):
    id, agents = "kept", [Person]
    stats = {"Large": lambda model: sum(each.x > 1 for each in model.all(Person))}
    def init(self):
        for _ in range(200_000):
            self.spawn(Person, x=self.rng.random())
    def step(self):
        for each in self.all(Person):
            each.x += math.sin(each.x) * WEIGHTS[int(each.x) % 2]

WEIGHTS = [0.25, 0.5]
"""


@pytest.mark.slow
def test_threads_share_loops_and_a_saved_run_goes_on(starts, tmp_path):
    starts.write("kept_model.py", BUSY)
    found = []
    for is_cached in (False, True, True):
        with starts(is_cached=is_cached):
            model = importlib.import_module("kept_model").Kept
            simulation = henad.Simulation(model, seed=1, threads=2)
            simulation.step(2)
            found.append((simulation.sample(), simulation.parallel_jobs, simulation._stepper.code_identity()))
            simulation.save(tmp_path / "run")
            assert henad.Simulation.load(tmp_path / "run", model).sample() == found[-1][0]
            assert simulation._stepper.kernel.address_on_threads("step") != simulation._stepper.kernel.address_of(
                "step"
            )
    assert not starts.has_translated
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("build", [Build(is_profiled=True), Build(device="gpu"), Build(jit=False)])
def test_what_needs_the_ir_does_without_the_cache(build):
    assert IS_WANTED(Build())
    assert not IS_WANTED(build)


@pytest.mark.slow
def test_a_second_process_imports_no_front_end_but_can_show_the_ir(tmp_path):
    (path := tmp_path / "kept.py").write_text(grid_model("", "7"))

    def imports_and_output(*flags):
        command = [sys.executable, "-X", "importtime", "-m", "henad.cli", "kept", "--models", path, "--steps", "1"]
        done = subprocess.run([*command, *flags], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    assert "frontend.translator" in imports_and_output()
    assert "frontend.translator" not in imports_and_output()
    assert " = load " in imports_and_output("--show-ir")
