import copy
import datetime
import difflib

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from henad.app.study.document import Document
from henad.app.study.spec_file import SpecFile, WouldReplace
from henad.app.workspace import Workspace
from henad.errors import HenadError
from tests.app.studying import at, places
from tests.support import ROOT

UNTIDY = '''\
# top

model='sir'   # why
run.steps = 1_000
"models" = [
  "a.py", # first
  # "b.py",
]
run.stop = {condition="Infected <= 0"}

# about the block
[[ block ]]
  design = "zip"
  [[block.factors]]
  param = "a"
  [block.factors.range]
  min = 1e-3
  max = 0x10

[set]
fit.sd = 2  # dotted
"a=b" = 3

# the second, far from the first
[[block]]
table_text = """
[not_a_table]
# nor a comment"""

[[measure.fit]]
column = "Infected"
[seeds]
root = 7'''
TEXTS = [UNTIDY, *(path.read_text() for path in sorted((ROOT / "specs").glob("*.toml")))]
VALUES = st.one_of(
    st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.booleans(), st.text(max_size=8), st.dates()
)
quick = settings(max_examples=100, deadline=None, derandomize=True)


def changed_lines(old, new):
    lines = list(difflib.ndiff(old.split("\n"), new.split("\n")))
    return [line[2:] for line in lines if line[0] == "-"], [line[2:] for line in lines if line[0] == "+"]


@quick
@given(st.sampled_from(TEXTS), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]), VALUES, st.data())
def test_after_one_edit_only_that_value_differs_in_the_file(tmp_path_factory, text, line_end, mark, value, data):
    workspace = Workspace(tmp_path_factory.getbasetemp())
    path, old = workspace.root / "edited.toml", mark + text.replace("\n", line_end)
    path.write_bytes(old.encode())
    expected = tomli.loads(text)
    keys = data.draw(st.sampled_from([keys for keys, each in places(expected) if not isinstance(each, dict | list)]))
    at(expected, keys[:-1])[keys[-1]] = value

    file = SpecFile.read(workspace, path)
    file.saved(workspace, path, Document(file.text).set(keys, value).text)

    new = path.read_bytes().decode()
    assert tomli.loads(new.removeprefix(mark)) == expected
    # Only what stands where the value stood may differ. Two other values show where that is.
    zero, one = (Document(file.text).set(keys, each).text.replace("\n", line_end) for each in (70707, 81818))
    start = next(place for place, (a, b) in enumerate(zip(zero, one, strict=True)) if a != b)
    head, tail = mark + zero[:start], zero[start + 5 :]
    for whole, held in ((old, at(tomli.loads(text), keys)), (new, value)):
        assert whole.startswith(head) and whole.endswith(tail)
        assert tomli.loads(f"v = [{whole[len(head) : len(whole) - len(tail)]}]") == {"v": [held]}


@quick
@given(st.sampled_from(TEXTS), VALUES, st.data())
def test_a_key_can_be_added_to_any_table_and_every_comment_stays(text, value, data):
    expected = tomli.loads(text)
    keys = data.draw(st.sampled_from([keys for keys, each in places(expected) if isinstance(each, dict)]))
    at(expected, keys)["new"] = value
    edited = Document(text).set((*keys, "new"), value)
    assert tomli.loads(edited.text) == expected
    assert len(changed_lines(text, edited.text)[0]) <= 1
    assert all(line[line.index("#") :] in edited.text for line in text.split("\n") if "#" in line)


@pytest.mark.parametrize("text", TEXTS[:6], ids=range(6))
def test_anything_can_be_removed_and_any_list_can_grow(text):
    document = Document(text)
    for keys, value in list(places(document.tables))[1:]:
        rest = document.set(keys, None)
        assert len(rest.items(keys[:-1])) == len(document.items(keys[:-1])) - 1 or rest.get(keys) is None
        if isinstance(value, list):
            assert document.append(keys, copy.deepcopy(value[0])).get(keys) == [*value, value[0]]


@quick
@given(*[st.lists(st.integers(0, 3) | st.dates(), max_size=5)] * 2)
def test_a_list_that_is_edited_in_the_middle_keeps_its_ends_comments(old, new):
    text = "a = [\n  1e1, # low\n" + "".join(f"  {item},\n" for item in old) + "  2e1, # high\n]\n"
    edited = Document(text).set(("a",), [10.0, *new, 20.0])
    assert edited.get(("a",)) == [10, *new, 20] and "1e1, # low\n" in edited.text and "2e1, # high\n" in edited.text


@quick
@given(*[st.lists(st.integers(0, 3) | st.dates(), max_size=5)] * 2)
def test_any_list_can_become_any_other(old, new):
    document = Document(f"a = {{ b = [ {' , '.join(map(str, old))} ] }} # c")
    assert document.set(("a", "b"), new).get(("a", "b")) == new


def test_new_tables_are_written_as_in_the_manual():
    document = Document('model = "sir"\n\n# the sweep\n[[block]]\ndesign = "zip"\n')
    document = document.set(("run", "stop", "condition"), "A < 1").set(("run", "stop", "min_tick"), 5)
    document = document.append(("block", 0, "factors"), {"param": "a", "values": [1, 2]})
    document = document.append(("block", 0, "factors"), {"param": "b", "range": {"min": 0, "max": 1}})
    document = document.append(("measure", "fit"), {"column": "A"}).set(("measure", "stats_every"), 2)
    document = document.set(("run", "start_date"), datetime.date(2020, 3, 1)).append(("block",), {"design": "lhs"})
    assert document.text == (
        'model = "sir"\n\n[run]\nstop = { condition = "A < 1", min_tick = 5 }\nstart_date = 2020-03-01\n\n'
        '[measure]\nstats_every = 2\n\n[[measure.fit]]\ncolumn = "A"\n\n# the sweep\n[[block]]\ndesign = "zip"\n'
        'factors = [\n  { param = "a", values = [1, 2] },\n  { param = "b", range = { min = 0, max = 1 } },\n]\n\n'
        '[[block]]\ndesign = "lhs"\n'
    )


def test_a_table_goes_with_its_own_comment_and_not_the_next_ones():
    text = 'model = "sir"\n\n# one\n[[block]]\ndesign = "zip"\n\n# two\n[[block]]\ndesign = "lhs"\n'
    assert Document(text).set(("block", 0), None).text == 'model = "sir"\n\n# two\n[[block]]\ndesign = "lhs"\n'


def test_saving_asks_before_it_replaces_a_spec_that_it_has_not_seen(tmp_path):
    workspace, path = Workspace(tmp_path), tmp_path / "a.toml"
    path.write_text('model = "sir"\n')
    path.chmod(0o640)
    file = SpecFile.read(workspace, "a.toml")
    path.write_text('model = "ants"\n')
    with pytest.raises(WouldReplace, match="changed on disk") as first:
        file.saved(workspace, "a.toml", "mine")
    path.write_text('model = "boids"\n')
    with pytest.raises(WouldReplace) as second:
        file.saved(workspace, "a.toml", "mine", over=first.value.content)
    with pytest.raises(WouldReplace, match="another spec"):
        SpecFile(path).saved(workspace, "a.toml", "mine")
    assert path.read_text() == 'model = "boids"\n'
    file.saved(workspace, "a.toml", "mine", over=second.value.content)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("mine", 0o640)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("pyproject.toml", "other than a spec"),
        ("model.py", r"ends in \.toml"),
        ("../away.toml", "is outside"),
        ("link.toml", "is outside"),
    ],
)
def test_saving_never_replaces_what_is_no_spec_or_lies_outside(tmp_path, name, words):
    root, content = tmp_path / "root", b'[project]\nname = "x"\n'
    root.mkdir()
    (root / "link.toml").symlink_to(tmp_path / "away.toml")
    (root / name).write_bytes(content)
    with pytest.raises(HenadError, match=words):
        SpecFile(root / "new.toml").saved(Workspace(root), name, 'model = "sir"', over=content)
    assert (root / name).read_bytes() == content
