"""Strategies that spoil a good sample: its bytes, its cells, its JSON or its archive's members."""

import copy
import csv
import io
import re
import zipfile

import openpyxl
from hypothesis import strategies as st

NUMBERS = (
    *("0", "-0", "1", "-1", "2", "0.5", "9", "65536", "2147483648", "1e-9", "1e9", "1e38"),
    *("1e149", "-1e149", "1e308", "-1e308", "1e-320", "1e999", "nan", "inf", "-inf", "9" * 5000),
)
_WORDS = (
    *(
        "",
        " ",
        "1/0",
        "0/0",
        "1/3",
        "1,5",
        "1.000",
        "1 000,5",
        "50%",
        "%",
        "²",
        "٣",
        "1_0",
        "3-Jan",
    ),
    *("0-Jan", "2024-01-03", "=1+1", "'", '"', "\0", "\n", "|", "/", "a//b", "a|", "..", ".", "\\"),
    *("No Finding", "Total", "min", "yes", "[]", "{}", "null", "[1]", '{"a": 1}', "x" * 300),
    *("score:", "İß", "[" * 2000),
)
_RUNS = (b"\0", b"\xff", b"\xff" * 4, b"\0" * 4, b"\xff\xff\xff\x7f", b"\x7f\xff", b"\x80", b"\n")
# One change gets further into a reader than several.
_FEW = st.sampled_from([1, 1, 1, 2, 3])
cells = st.sampled_from(NUMBERS) | st.sampled_from(_WORDS) | st.text(max_size=5)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(cells, inner, max_size=2),
    max_leaves=4,
)


def _place(draw, count):
    """Evenly, where `integers` would favour the start."""
    return draw(st.randoms(use_true_random=True)).randrange(count)


@st.composite
def spoilt_bytes(draw, sample):
    data = bytearray(sample)
    for _ in range(draw(_FEW)):
        at = _place(draw, len(data) + 1)
        run = draw(st.sampled_from(_RUNS) | st.binary(min_size=1, max_size=4))
        how = draw(st.sampled_from(["overwrite"] * 5 + ["insert", "delete", "cut"]))
        end = {"insert": at, "cut": len(data)}.get(how, at + len(run))
        data[at:end] = b"" if how in ("delete", "cut") else run
    return bytes(data)


@st.composite
def spoilt_grid(draw, sample):
    rows = [list(map(str, row)) for row in sample]
    values = cells | st.sampled_from(sorted({cell for row in rows for cell in row}))
    for _ in range(draw(_FEW)):
        y = _place(draw, len(rows))
        x = _place(draw, len(rows[y]) + 1)
        match draw(st.sampled_from(["cell"] * 4 + ["fill", "rename", "drop", "copy", "cut", "x"])):
            case "cell":
                rows[y][x : x + 1] = [draw(values)]
            case "fill":
                value = draw(values)
                for row in rows[1:]:
                    row[x : x + 1] = [value]
            case "rename":
                old, new = rows[y][x - 1 : x], draw(values)
                rows = [[new if [cell] == old else cell for cell in row] for row in rows]
            case "drop":
                rows = rows[:y] + rows[y + 1 :] or [[]]
            case "copy":
                rows.append(rows[y].copy())
            case "cut":
                rows = rows[: y + 1]
            case "x":
                rows = [row[:x] + row[x + 1 :] for row in rows]
    return rows


@st.composite
def spoilt_json(draw, sample):
    top = [copy.deepcopy(sample)]
    for _ in range(draw(_FEW)):
        slots = list(_slots(top))
        holder, key = slots[_place(draw, len(slots))]
        if holder is not top and not _place(draw, 5):
            del holder[key]
        elif isinstance(holder[key], int | float) and _place(draw, 3):
            holder[key] = draw(st.integers() | st.floats())
        else:
            holder[key] = draw(json_values)
    return top[0]


def _slots(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, dict | list):
            yield from _slots(value)
        yield holder, key


@st.composite
def spoilt_xml(draw, sample):
    """One attribute's value, or one element's text, is replaced."""
    places = list(re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', sample))
    start, end = places[_place(draw, len(places))].span()
    value = draw(cells | st.sampled_from(["XFD1", "A1048576", "A99999999999", "e", "d", "b"]))
    return sample[:start] + value.encode() + sample[end:]


@st.composite
def spoilt_members(draw, members, spoil=spoilt_bytes):
    """One member is spoilt, renamed or left out."""
    members = dict(members)
    name = draw(st.sampled_from(sorted(members)))
    content = members.pop(name)
    match draw(st.sampled_from(["spoil"] * 3 + ["rename", "drop"])):
        case "spoil":
            members[name] = draw(spoil(content))
        case "rename":
            parts = st.sampled_from([*name.split("/"), *sorted(members)]) | cells
            members["/".join(draw(st.lists(parts, min_size=1, max_size=3))) or "a"] = content
    return members


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def as_xlsx(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([re.sub("[\0-\x1f]", "", c) if isinstance(c, str) else c for c in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def spoilt_table(sample):
    """A file: mostly CSV with spoilt cells, which reach furthest into a reader."""
    cellwise = st.builds(as_csv, spoilt_grid(sample), st.sampled_from(",;\t"))
    return st.sampled_from([cellwise] * 4 + [spoilt_bytes(as_csv(sample))]).flatmap(
        lambda each: each
    )
