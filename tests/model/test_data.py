import gzip
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import henad
from henad.sheets.matrix import read_matrix


def read(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return henad.DataFile(tmp_path / name).read().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4\n",
        "1,5;2\n3;4\n",
        "1.5;2;\n\n3;4;\n;;\n",
        "1,5\t2\n3\t4",
        "1.5,\t2\n3,\t4",
        "1.500\t2\n3\t4",
        "1.5,2;\n3,4;\n",
        "1.5\u00a0 2\n3\u00a04\n",
        '"1,5","2"\r\r\n"3","4"\r\r\n',
        "\ufeffsep=;\r\n150 %;2\r\n3;4",
        '"# from, to"\n1.5,2\n3,4',
        "# N/A\n1.5  2 # a\n 3 4\n",
        "########\n#SIR\n#X,Y\n# no #N/A, none\n#9,9\n1.5,2 ## a\n3,4\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("0,1\n0,2\n1,2\n", [[0, 1], [0, 2], [1, 2]]),
        ("0,10\n1,5\n", [[0, 10], [1, 5]]),
        ("# age,count\n0,5\n1,25\n", [[0, 5], [1, 25]]),
        ("# x, y\n1,5\n2,5\n", [[1, 5], [2, 5]]),
        ("1, 5\n2, 5\n", [[1, 5], [2, 5]]),
        ('"0,5"\n1\n', [[0.5], [1.0]]),
        ("####\n# rates\n####\n1\n\n# more\n2\n\n", [[1], [2]]),
        ("1 200;\u22125\n", [[1200, -5]]),
        ("9007199254740993,1\n", [[9007199254740993, 1]]),
        ("9007199254740993;1\n", [[9007199254740993, 1]]),
        ("602214076000000000000001 0.5\n", [[6.02214076e23, 0.5]]),
        ("-inf 1\n", [[-np.inf, 1.0]]),
    ],
)
def test_what_a_table_holds(tmp_path, text, value):
    assert repr(read(tmp_path, text)) == repr(value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#DIV/0!,2\n3,4\n", "line 1 holds the spreadsheet error #DIV/0!"),
        ("1,#N/A\n3,#N/A\n", "spreadsheet error #N/A"),
        *((f"1\n{error}\n3\n", "line 2 holds the spreadsheet error") for error in ("#NV", "#N/D", '"#N/A"', "#I/T")),
        *((f"1;2\n{error};4\n", "line 2 holds the spreadsheet error") for error in ("#¡VALOR!", "#ЗНАЧ!", "#NAME?")),
        *((text, "line 2 has ###") for text in ("1,2\n####,4\n", "1,2\n3,####\n", "1\n####\n3\n", "1;2\n##;##\n")),
        *(
            (text, "line 2 is a row without numbers")
            for text in ("1,2\n,\n3,4\n", "1;2\n;;\n3;4", "1\t2\n\t\n3\t4", "1\n\n3\n", '# a\n""\n3\n')
        ),
        *(
            (text, "may be one number or two")
            for text in (
                "0,5\r\n1,25\r\n2,75\r\n",
                "0,5\n0,3\n",
                "1,5E-03\n",
                "5,5%\n",
                "1,05\n2,10\n",
                "-0,5\n1,5\n",
                "0,5\n1\n",
                "1,5\n2,25\n" * 30,
                "1,5\n2,5\n",
                "# rate\n1,5\n2,5\n",
                "# Rates of contact, per day\n1,5\n2,5\n",
                "12,5\n13,1\n14,0\n",
                "1,5\n2\n",
            )
        ),
        ("1 000\n2 500\n", "may be one number or more"),
        ("age,rate\n1,2\n", "line 1, column 1: 'age' is not a number. Start a header line with #"),
        ("# a\n1,2\n3,n/a\n", r"line 3, column 2: 'n/a' is not a number\. If"),
        ("1,,2\n", "line 1, column 2: the cell is empty"),
        ("1, 2\n3\n", "line 2 has 1 number, but the first row has 2"),
        ("1,5 200,5\n", "'5 200' is not a number"),
        ("1.200;2\n3;4\n", "'1.200' is ambiguous"),
        ("1,200\t2\n3\t4\n", "'1,200' is ambiguous"),
        ("1.200,5;2\n3;4\n", "grouped digits"),
        ("1 2\n9223372036854775808 1\n", "line 2: 9223372036854775808 does not fit 64 bits"),
        ("9007199254740993,0.5\n", "line 1: 9007199254740993 would be rounded"),
        ("# nothing\n", "no numbers"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    with pytest.raises(henad.HenadError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "content", [b"ncols 2\nnrows 1\n1 2\n", gzip.compress(b"1 2\n", mtime=0), "1 2".encode("utf-16-le")]
)
def test_a_file_that_is_no_table_points_to_parse(tmp_path, content):
    with pytest.raises(henad.HenadError, match=r"read it with DataFile\(path, parse\)"):
        read(tmp_path, content)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(10, 1e6), min_size=1, max_size=60), st.sampled_from(["{}", "{:.1f}", "{:.2f}", "{:.4g}"]))
def test_a_column_of_decimal_commas_is_never_read_as_two(column, form):
    written = [form.format(value) for value in column]
    try:
        assert read_matrix("\n".join(written).replace(".", ",")).tolist() == [[float(each)] for each in written]
    except henad.HenadError as error:
        assert "may be one number or two" in str(error)


def test_an_unsigned_number_never_turns_negative(tmp_path):
    np.save(saved := io.BytesIO(), np.array([2**63], np.uint64))
    with pytest.raises(henad.HenadError, match="holds 9223372036854775808"):
        read(tmp_path, saved.getvalue(), "ids.npy")


@st.composite
def matrices(draw):
    numbers = draw(st.sampled_from([st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False), st.integers(0, 99)]))
    width = draw(st.integers(1, 4))
    return draw(st.lists(st.lists(numbers, min_size=width, max_size=width), min_size=1, max_size=5))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    matrices(),
    st.sampled_from([",.", " .", "\t.", "\t,", ";,", ";."]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_a_table_is_read_exactly_or_said_to_be_ambiguous(matrix, marks, line_end, quoted):
    separator, decimal_mark = marks
    cell = '"{}"' if quoted else "{}"
    lines = [separator.join(cell.format(repr(value).replace(".", decimal_mark)) for value in row) for row in matrix]
    if decimal_mark == "," and len(matrix[0]) == 1 and not quoted:
        return  # no separator shows, which the cases above cover
    try:
        assert repr(read_matrix(line_end.join(lines)).tolist()) == repr(matrix)
    except henad.HenadError as error:
        assert "ambiguous" in str(error) or "may be one number" in str(error)
