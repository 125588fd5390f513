import io

import numpy as np
import pytest

from henad.builtin import built_in_models
from henad.errors import HenadError
from henad.plan.plan import Plan
from henad.plan.spec import Spec
from tests.support import cli, tables

CLEAN = "virus_spread_chance,num_agents,directed,network\n0.5,100000,true,Geometric\n0.025,20,false,Random\n"


def read(text):
    spec = Spec.from_dict({"model": "virus_network", "block": [{"design": "table", "table_text": text}]})
    return Plan(spec, built_in_models()["virus_network"].schema()).spec.block[0].table_text


def with_column(header, first, second, separator=","):
    lines = CLEAN.splitlines()
    return "".join(f"{cell}{separator}{line}\n" for cell, line in zip((header, first, second), lines, strict=True))


AS_SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Scenarios, second draft\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "words": CLEAN.replace("num_agents", "Num agents"),
    "letter case": CLEAN.upper(),
    "pandas index": with_column("", 0, 1).replace("true", "True").replace(",20,", ",20.0,"),
    "pandas index twice": with_column("Unnamed: 0", 0, 1),
    "R": with_column('""', '"1"', '"2"').replace("100000", "1e+05").replace("Random", '"Random"'),
    "R's write.table": with_column("", 1, 2)[1:],
    "spaces between thousands": CLEAN.replace("100000", "100\u00a0000"),
    "percent": CLEAN.replace("0.5", "50%").replace("0.025", "2.50%"),
    "spaces and empty columns": CLEAN.replace(",", " , ").replace("\n", ",,\n"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it(form):
    assert read(AS_SAVED[form]) == CLEAN


def test_one_column_with_decimal_commas():
    assert read("recovery_chance\n0,5\n1\n") == "recovery_chance\n0.5\n1\n"
    assert read('Widths\r\n""\r\nworld_width\r\n2,5\r\n1,25\r\n1,5E+01\r\n') == "world_width\n2.5\n1.25\n15\n"


def test_one_column_after_the_row_names_of_r():
    assert read('"world_width"\n"1",5\n"2",7\n') == read("world_width\n1,5.0\n2,7\n") == "world_width\n5\n7\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("num_agents;directed\n1.000;true\n", "line 2, column 'num_agents': '1.000' is ambiguous"),
        ('num_agents,directed\n"1,000",true\n', "ambiguous"),
        ("world_width\tdirected\n1,234\ttrue\n", "ambiguous"),
        ("world_width;recovery_chance\n1.234;0,5\n", "ambiguous"),
        ("world_width;directed\n1.234,5;true\n", "grouped digits"),
        ("num_agent,directed\n1,true\n", "did you mean 'num_agents'"),
        ("num_agents,NUM_AGENTS\n1,2\n", "varied twice"),
        ("num_agents,directed\n1,true\n2\n", "line 3 has 1 cell,"),
        ("num_agents\n1,5\n", "line 2, column 'num_agents': '1.5' is not a whole number"),
        ("world_width\n1,5,2\n", "line 2 has 3 cells"),
        ("world_width\n1,5\n2,5\n", "line 2: '1,5' may be one number, or a row's number and its value"),
        ("world_width\n1,200\n5,100\n", "'1,200' is ambiguous"),
        ("num_agents,directed\n,true\n", "the cell is empty"),
        ("num_agents,directed\n1.5,true\n", "not a whole number"),
        (",num_agents\n0.5,1\n", "column 1 has values but no name"),
        ("3,4\nnum_agents,team\n1,2\n", "line 1 holds numbers"),
        ('num_agents,directed\n"1,true\n2,true\n', "quote"),
        ('num_agents\n1\n""\n2\n', "line 3, column 'num_agents': the cell is empty"),
        ("num_agents\n", "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(text, cause):
    with pytest.raises(HenadError, match=cause):
        read(text)


def test_a_spec_saved_on_windows(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/d.csv").write_text("grid_width,grid_height\n8,9\n")
    text = "model = 'sir'\n[run]\nsteps = 3\n[[block]]\ndesign = 'table'\nfile = 'tables/d.csv'\n"
    (tmp_path / "unix.toml").write_text(text)
    (tmp_path / "windows.toml").write_text(text.replace("/", "\\"), encoding="utf-8-sig", newline="\r\n")
    for name in ("unix", "windows"):
        cli("--spec", tmp_path / f"{name}.toml", "--out", tmp_path / name)
    assert tables(tmp_path / "unix") == tables(tmp_path / "windows")

    (tmp_path / "wide.toml").write_text(text, encoding="utf-16")
    assert "wide.toml' is not UTF-8" in cli("--dry-run --spec", tmp_path / "wide.toml", status=1).err
    (tmp_path / "tables/up.toml").write_text(text.replace("tables/", "../"))
    assert "in the spec's folder or below" in cli("--dry-run --spec", tmp_path / "tables/up.toml", status=1).err


@pytest.mark.parametrize("options", [{}, {"comments": ""}, {"delimiter": ","}, {"fmt": "%9.4f", "footer": "end"}])
def test_a_table_from_numpy(options):
    np.savetxt(file := io.StringIO(), [[0.5, 100], [0.025, 20]], header="virus_spread_chance num_agents", **options)
    assert read(file.getvalue()) == "virus_spread_chance,num_agents\n0.5,100\n0.025,20\n"
    with pytest.raises(HenadError, match="the first row must name the columns"):
        read(file.getvalue().partition("\n")[2])


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_comments_as_stan_writes_them(end):
    header, *rows = CLEAN.splitlines()
    lines = [
        "# model = virus",
        *["#   thin = 1 (Default)"] * 40,
        header,
        "# Step size = 0.8",
        "# 0.5, 1.2",
        *rows,
        "# ",
        "#",
    ]
    assert read(end.join(lines) + end) == CLEAN
