import datetime
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import ChestrankError
from core.tables import read, rows
from core.tables.numbers import read_numbers
from core.tables.read import read_table
from core.tables.table import cell_name
from core.tables.write import csv_bytes
from core.upload import Upload


def upload(text):
    return Upload("t.csv", text.encode())


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(stream)
    return Upload("t.xlsx", stream.getvalue())


@pytest.mark.parametrize("required", [(), ("name", "recall")])
@pytest.mark.parametrize(
    "text",
    [
        "name,recall,f\nA,0.5,0.25\nB,1,0.125\n",
        "\ufeffName;RECALL;F\r\nA;0,5;0,25\r\nB;1;0,125\r\n",
        "name\trecall (%)\tf\rA\t50%\t25 %\rB\t100%\t12,5%",
        'sep=;\nResults, ward 3, May\n\n"name";"recall";"f"\n;;\nA;1/2;¼\n\nB;1;1/8\n;;\n',
        "Exported:,today\n,name,recall,f,\n, A , .5,2.5e-1,\n,B,+1,0.125,\n",
        "name,recall,f\nA,0.5,0.25\nname,recall,f\nB,1,0.125\n",
        'name,recall,f\nA,"0,5","0,25"\nB,1,"0,125"\n',
    ],
)
def test_csv_as_people_save_it(text, required):
    table = read_table(upload(text), required)
    assert table.filled("name") == ["A", "B"]
    columns = [table.index("recall"), table.index("f")]
    assert read_numbers(table, columns).tolist() == [[0.5, 0.25], [1, 0.125]]


def test_a_workbook_gives_the_sheet_with_the_columns_and_names_its_cells():
    lines = [["Cohort"], [], [None, "Image", "Label"], [None, 7, "Normal"], [None, "b.png"]]
    table = read_table(workbook(Notes=[["read me", "first"]], Data=lines), ("image", "label"))
    assert table.text("image") == ["7", "b.png"]
    assert table.text("patient") == ["", ""]
    with pytest.raises(ChestrankError, match="sheet 'Data', cell C5: the Label is empty"):
        table.filled("label")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (upload(""), "holds no table"),
        (upload("image,label\n"), "no rows below"),
        (upload("image,diagnosis\na,b\n"), "no column 'label'"),
        (upload("image,label\na,b\nc,0,5\n"), "cell C3: '5' has no heading"),
        (upload('image,label\na,"b\nc,d\n'), "row 2: not valid CSV"),
        (upload("image,label,LABEL\na,b,c\n"), "2 columns are named 'label'"),
        (Upload("t.csv", "image,label\né,b\n".encode("cp1252")), "CSV UTF-8"),
        (Upload("t.xlsx", workbook(Data=[["image", "label"]]).data[:500]), "as a workbook"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(source, message):
    with pytest.raises(ChestrankError, match=f"^{source.name}.*{message}"):
        read_table(source, ("image", "label")).text("label")


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(rows, "MAX_BYTES", 10), (read, "MAX_CELLS", 3)]
)
def test_size_limits_refuse_rather_than_truncate(monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(ChestrankError, match="more than"):
        read_table(upload("a,b\n1,2\n3,4\n"))


def numbers(*cells):
    table = read_table(upload("n;x\n" + "".join(f"r;{cell}\n" for cell in cells)))
    return read_numbers(table, [1])[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["106,780", "6.75"], [106780, 6.75]),
        (["106.780", "6,75"], [106780, 6.75]),
        (["99,125", "6,75"], [99.125, 6.75]),
        (["99.125", "7"], [99.125, 7]),
        (["1 234,5", "1'234", "1,234,567.5"], [1234.5, 1234, 1234567.5]),
        (["−0,5"], [-0.5]),
    ],
)
def test_other_cells_settle_what_a_separator_means(cells, expected):
    assert numbers(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "decimals or thousands"),
        (["95%", "96"], "no % sign"),
        (["1", "about 2"], "not a number"),
        (["1", "inf"], "not a number"),
        (["1", "1e308"], "too large"),
        (["1", "1/0"], "not a number"),
        (["1", "03-Jan"], "is a date"),
        (["1", datetime.datetime(2024, 3, 1)], "is a date"),
    ],
)
def test_a_doubtful_number_is_refused_by_its_cell(cells, message):
    with pytest.raises(ChestrankError, match=f"cell B3: .*{message}"):
        numbers(*cells)


def test_cells_are_named_as_in_a_spreadsheet():
    assert [cell_name(3, column) for column in (1, 26, 27, 703)] == ["A3", "Z3", "AA3", "AAA3"]


def test_text_is_never_written_as_a_formula():
    written = csv_bytes(["@name", "x"], [["=1+1", -0.5], ["-A", None]]).decode("utf-8-sig")
    assert written.splitlines() == ["'@name,x", "'=1+1,-0.5", "'-A,"]


names = st.text("=+-@'\",;\t\n|![]()é1 ", min_size=1).filter(lambda text: text == text.strip())


@given(st.lists(st.tuples(names, st.floats(-1e100, 1e100)), min_size=1))
def test_what_is_written_reads_back(lines):
    table = read_table(Upload("t.csv", csv_bytes(["name", "x"], lines)), ("name", "x"))
    assert list(zip(table.text("name"), read_numbers(table, [1])[:, 0], strict=True)) == lines
