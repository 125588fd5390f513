import pytest

import henad


def read(tmp_path, text):
    (tmp_path / "table.csv").write_text(text)
    return henad.DataFile(tmp_path / "table.csv").read().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4\n",
        "1,5;2\n3;4\n",
        "1.5;2;\n;;\n3;4;\n",
        "1,5\t2\n3\t4",
        "1.5,\t2\n3,\t4",
        "# N/A\n1.5  2 # a\n 3 4\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert read(tmp_path, text) == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#DIV/0!,2\n3,4\n", "spreadsheet error #DIV/0!"),
        ("1,#N/A\n3,#N/A\n", "spreadsheet error #N/A"),
        ("age,rate\n1,2\n", "'age' in row 1, column 1 is not a number. Start a header line with #"),
        ("1,2\n3,n/a\n", "'n/a' in row 2, column 2 is not a number$"),
        ("1,2\n3\n", "columns changed from 2 to 1 at row 2$"),
        ("1.200;2\n3;4\n", "group thousands"),
        ("1,200\t2\n3\t4\n", "group thousands"),
        ("1.200,5;2\n3;4\n", "group thousands"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    with pytest.raises(henad.HenadError, match=cause):
        read(tmp_path, text)
