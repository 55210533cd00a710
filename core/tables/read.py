"""Finds the table in a file, below any title and between any empty rows and columns."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

import numpy as np

from core.errors import ChestrankError
from core.tables.rows import Source, sheets, source_name
from core.tables.table import Table, Texts, cell_name, name_key
from core.tables.write import GUARDED

MAX_CELLS = 60_000_000
_HEADER_WITHIN_ROWS = 50
_CHUNK_ROWS = 500

_Numbered = tuple[int, list[str]]


def read_table(source: Source, required: Sequence[str] = ()) -> Table:
    """The first table that has the required columns, in any order and letter case."""
    wanted = {name_key(name) for name in required}
    seen: list[list[str]] = []
    with closing(sheets(source)) as found:
        for name, raw in found:
            rows = ((number, row) for number, row in enumerate(raw, 1) if "".join(row).strip())
            top = list(islice(rows, _HEADER_WITHIN_ROWS))
            start = _header_position([row for _, row in top], wanted)
            if start is not None:
                return _table(name, top[start][1], chain(top[start + 1 :], rows))
            seen += [row for _, row in top]
    raise _no_table(source_name(source), seen, required)


def _header_position(rows: list[list[str]], wanted: set[str]) -> int | None:
    if wanted:
        is_header = [wanted <= set(map(name_key, row)) for row in rows]
    else:
        # A title fills a cell or two; a header spans the table, though its corner may be blank.
        spans = [sum(bool(cell.strip()) for cell in row[1:]) for row in rows]
        is_header = [span > max(spans) / 2 for span in spans]
    return is_header.index(True) if any(is_header) else None


def _no_table(name: str, rows: list[list[str]], required: Sequence[str]) -> ChestrankError:
    if not rows or not required:
        return ChestrankError(f"{name} holds no table. It needs a row of headings, then values.")
    missing = min(
        ([need for need in required if name_key(need) not in map(name_key, row)] for row in rows),
        key=len,
    )
    return ChestrankError(
        f"{name} has no column {', '.join(map(repr, missing))}. "
        f"Its row of headings must name {', '.join(required)}."
    )


def _table(name: str, headings: list[str], rows: Iterator[_Numbered]) -> Table:
    width = max(number for number, heading in enumerate(headings, 1) if heading.strip())
    header = _clean([headings[:width]])[0]
    numbers: list[int] = []
    chunks = []
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        # Files joined end to end repeat their headings.
        chunk = [(number, row) for number, row in chunk if row != headings]
        numbers += [number for number, _ in chunk]
        if len(numbers) * width > MAX_CELLS:
            raise ChestrankError(
                f"{name} has more than {MAX_CELLS:,} cells. Remove the columns you do not need."
            )
        fitted = [row if len(row) == width else _fit(name, n, row, width) for n, row in chunk]
        chunks.append(_clean(fitted).reshape(-1, width))
    if not numbers:
        raise ChestrankError(f"{name} has headings but no rows below them. Add its values.")
    cells: Texts = np.concatenate(chunks)
    used = [i for i in range(width) if header[i] or (cells[:, i] != "").any()]
    return Table(
        name,
        tuple(header[used].tolist()),
        cells if len(used) == width else cells.take(used, axis=1),
        tuple(numbers),
        tuple(index + 1 for index in used),
    )


def _fit(name: str, number: int, row: list[str], width: int) -> list[str]:
    for column, cell in enumerate(row[width:], width + 1):
        if cell.strip():
            raise ChestrankError(
                f"{name}, cell {cell_name(number, column)}: {cell!r} has no heading above it. "
                "Name its column, or put quotation marks around a value that holds a comma."
            )
    return row[:width] + [""] * (width - len(row))


def _clean(rows: list[list[str]]) -> Texts:
    cells: Texts = np.strings.strip(np.array(rows, dtype=np.dtypes.StringDType()))
    for place in zip(*np.nonzero(np.strings.startswith(cells, "'")), strict=True):
        if GUARDED.match(cells[place][1:]):
            cells[place] = cells[place][1:]
    return cells
