"""Tables as people save them give the values that were meant, or an error with the line."""

import datetime
import gzip
import io
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad

MAY = [datetime.date(2031, 5, day) for day in (1, 2, 13)]
PEOPLE = {
    "id": [9007199254740993, 2, 3],
    "name": ["Zoë, Jr", None, 'say "hi"'],
    "size": [1.5, 20.25, None],
    "born": MAY,
    "ill": [True, False, True],
}
PLAIN = (
    'id,name,size,born,ill\n9007199254740993,"Zoë, Jr",1.5,2031-05-01,true\n2,,20.25,2031-05-02,false\n'
    '3,"say ""hi""",,2031-05-13,true\n'
)
SAVED = {
    "plain": PLAIN.encode(),
    "gzipped": gzip.compress(PLAIN.encode()),
    "windows": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "title and empty rows": ("Census,,,,\n# by hand\n,,,,\n" + PLAIN.replace("\n2,", "\n,,,,\n\n2,")).encode(),
    "padded": PLAIN.replace(',"', ', "').replace(",2", ",  2").encode(),
    "german excel": (
        "sep=;\nid;name;size;born;ill;;\n9007199254740993;Zoë, Jr;1,5;01.05.2031;TRUE;;\n2;;20,25;02.05.2031;FALSE;;\n"
        '3;"say ""hi""";#N/A;13.05.2031;TRUE;;\n'
    ).encode(),
    "r": (
        '"id"\t"name"\t"size"\t"born"\t"ill"\n"1"\t9007199254740993\t"Zoë, Jr"\t1.5\t5/1/2031\tTRUE\n'
        '"2"\t2\tNA\t20.25\t5/2/2031\tFALSE\n"3"\t3\t"say ""hi"""\tNA\t5/13/2031\tTRUE\n'
    ).encode(),
    "pandas": pd.DataFrame(PEOPLE | {"born": pd.to_datetime(MAY)}).to_csv(date_format="%Y-%m-%d %H:%M:%S").encode(),
    "parquet": pd.DataFrame(PEOPLE, index=[5, 3, 4]).astype({"name": "category"}).to_parquet(),
    "parquet with times": pd.DataFrame(PEOPLE | {"born": pd.to_datetime(MAY)}).to_parquet(),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def columns(content, **options):
        path = tmp_path_factory.getbasetemp() / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        rows = henad.Table(path, **options).read()
        found = {name: [row[name] for row in rows] for name in rows.columns}
        assert repr(found) == repr({name: rows[name].tolist() for name in rows.columns})
        return found

    return columns


@pytest.mark.parametrize("how", SAVED)
def test_one_table_however_it_is_saved(read, how):
    assert repr(read(SAVED[how])) == repr(PEOPLE)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["007", "12"], {}, ["007", "12"]),
        (["007", "12"], {"types": {"x": int}}, [7, 12]),
        (["18446744073709551617", "1"], {}, ["18446744073709551617", "1"]),
        (["12.0", "", "13.0"], {}, [12, None, 13]),
        (["12.0", "13"], {}, [12.0, 13.0]),
        (["1.1", "1.10"], {"types": {"x": str}}, ["1.1", "1.10"]),
        (["1.1", "1.10"], {"types": {"x": float}}, [1.1, 1.1]),
        (["0.5", "0.50", "0.05"], {}, [0.5, 0.5, 0.05]),
        (["1", "2", "90+"], {"types": {"x": str}}, ["1", "2", "90+"]),
        (["4", "-99", "."], {"blanks": ["-99", "."]}, [4, None, None]),
        (["4.5", "-99.0"], {"blanks": [-99]}, [4.5, None]),
        (["2031-05-01 08:30", "2031-05-02", "2031-05-03"], {}, ["2031-05-01 08:30", "2031-05-02", "2031-05-03"]),
        (["NA", "ZA"], {"blanks": []}, ["NA", "ZA"]),
        (["1/5/2031", "2/5/2031"], {"types": {"x": "%d/%m/%Y"}}, MAY[:2]),
        (["1 May 2031"], {}, MAY[:1]),
        (["2031-05-01 08:30"], {}, ["2031-05-01 08:30"]),
        (["12%", "\u22121e3", "+2"], {}, [0.12, -1000.0, 2.0]),
        (["", "NA"], {}, [None, None]),
    ],
)
def test_a_columns_type(read, cells, options, expected):
    text = "n,x\n" + "".join(f"1,{cell}\n" for cell in cells)
    assert repr(read(text, **options)["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,age\n\nx,1\n,\ny,2\nz,4O\n", "line 6, column 'age': '4O' is not a number"),
        ('a,b\n"two\nlines",1/2/2031\nx,1/3/2031\n', "line 3, column 'b': '1/2/2031' may be 2031-02-01 or 2031-01-02"),
        ("a,b\nx,2031-02-01\nx,2031-02-02\nx,2031-02-30\n", "line 4, column 'b': '2031-02-30' is not a date"),
        ("a,b\nx,13/1/68\n", "line 2, column 'b': '13/1/68' does not show its century"),
        ('a,b\nx,"1,234"\n', "line 2, column 'b': '1,234' is ambiguous"),
        ("a,home_id\nx,1\nx,1.23457E+17\n", "line 3, column 'home_id': the id 1.23457E.17 has lost"),
        ("a,b\nx,0.5\nx,9007199254740993\n", "line 3, column 'b': 9007199254740993 would be rounded"),
        ("a,b\nx,ZA\nx,NA\n", "line 3, column 'b': 'NA' may be a blank"),
        ("a,b\nx,1\nx,2,3\nx,4\n", "line 3 has 3 cells"),
        ('a,b\nx,"y\nx,z\n', "a quote is out of place"),
        ("a\n1\n\n2\n", "line 3 may be a blank cell"),
        ("1,2\n3,4\n", "the first row must name the columns"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "'Total', seems to sum up"),
        ("a,b\nx,1\nx,-\nx,?\n", "line 3, column 'b': '-' is not a number"),
        ("a,home_id\nx,1.1\nx,1.10\n", "line 3, column 'home_id': as numbers, 1.1 and 1.10 would be equal"),
        ("a,ward\nx,1.1\nx,2\nx,1.9\nx,1.10\n", "line 5, column 'ward': as numbers, 1.1 and 1.10 would be equal"),
        ("a,b\nx,y\na,b\nx,z\n", "line 3 repeats the header"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "a quote is out of place"),
        ("a,a\n1,2\n", "two columns are named 'a'"),
        ("a,b\n", "no rows"),
        ("a,b\nZoë,1\n".encode("latin-1"), r"not UTF-8 text \(line 2\)"),
        (gzip.compress(PLAIN.encode())[:-9], "cut short"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(henad.HenadError, match=message):
        read(text)


def test_a_number_that_stands_for_a_blank_in_parquet(read):
    assert read(pd.DataFrame({"age": [4, -99, 0]}).to_parquet(), blanks=["-99"]) == {"age": [4, None, 0]}


def test_a_table_is_read_without_importing_pandas(tmp_path):
    (tmp_path / "t.csv").write_text(PLAIN)
    code = "import sys, henad; henad.Table('t.csv').read()[0].name; print('pandas' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"


def test_runs_of_equal_cells_in_a_long_table(read):
    homes = [f"H{person // 3}" if person % 30_000 else None for person in range(150_000)]
    assert read(pd.DataFrame({"n": 1, "home": homes}).to_csv())["home"] == homes


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False),
            st.none() | st.text(',;"\n aé', max_size=4).map("<{}>".format),
            st.none() | st.dates(datetime.date(1000, 1, 1)),
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([",", "\t", "parquet"]),
)
def test_what_pandas_saves_comes_back(read, rows, form):
    table = dict(zip(["count", "real", "text", "date"], map(list, zip(*rows, strict=True)), strict=True))
    frame, file = pd.DataFrame(table | {"count": pd.array(table["count"], "Int64")}), io.BytesIO()
    frame.to_parquet(file) if form == "parquet" else frame.to_csv(file, sep=form, index=False)
    assert read(file.getvalue()) == table
