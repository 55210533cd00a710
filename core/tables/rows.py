"""The raw rows of a CSV file or of each sheet of a workbook."""

import csv
import io
import zipfile
from collections.abc import Generator, Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import IO

from core.errors import ChestrankError
from core.upload import Upload

MAX_BYTES = 2**30
# openpyxl fills in every blank row and cell before the one that a few bytes may name.
_MAX_WORKBOOK_CELLS, _LEAST_ROW_CELLS = 2**26, 16
_SAMPLE_LINES = 200
# Decimal commas can line up by chance, so a tab or a semicolon wins a tie with the comma.
_DELIMITERS = "\t;,|"


Source = Path | Upload
Rows = Iterator[list[str]]


def source_name(source: Source) -> str:
    return source.name if isinstance(source, Upload) else str(source)


def sheets(source: Source) -> Generator[tuple[str, Rows]]:
    """Each sheet's name for messages, and its rows as text. A CSV file is one sheet."""
    name = source_name(source)
    with io.BytesIO(source.data) if isinstance(source, Upload) else source.open("rb") as stream:
        _check_size(name, stream.seek(0, io.SEEK_END))
        stream.seek(0)
        is_workbook = stream.read(4) == b"PK\x03\x04"
        stream.seek(0)
        if is_workbook:
            yield from _workbook_sheets(name, stream)
        else:
            with io.TextIOWrapper(stream, encoding="utf-8-sig", newline="") as text:
                yield name, _csv_rows(name, text)


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise ChestrankError(
            f"{name} holds more than {MAX_BYTES >> 20:,} MiB. Remove the columns you do not need."
        )


def _csv_rows(name: str, text: IO[str]) -> Rows:
    rows_read = 0
    try:
        sample = list(islice(text, _SAMPLE_LINES))
        delimiter = max(_DELIMITERS, key=lambda candidate: _even_rows(sample, candidate))
        text.seek(0)
        for row in csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True):
            rows_read += 1
            yield row
    except UnicodeDecodeError:
        raise ChestrankError(
            f"{name} is neither UTF-8 text nor an xlsx workbook. Save it as “CSV UTF-8” or xlsx."
        ) from None
    except csv.Error as error:
        raise ChestrankError(
            f"{name}, row {rows_read + 1}: not valid CSV ({error}). Check its quotation marks."
        ) from None


def _even_rows(lines: list[str], delimiter: str) -> int:
    """The longest run of rows that this delimiter splits into equally many cells."""
    widths = (len(row) for row in csv.reader(lines, delimiter=delimiter) if row)
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _workbook_sheets(name: str, stream: IO[bytes]) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    damaged = ChestrankError(f"{name} cannot be read as a workbook. Save it again as xlsx or CSV.")
    cells = 0

    # openpyxl has no error class of its own: a damaged file raises whatever its parsers do.
    def rows(sheet: openpyxl.worksheet.worksheet.Worksheet) -> Rows:
        nonlocal cells
        try:
            sheet.reset_dimensions()
            for row in sheet.values:
                if (cells := cells + max(len(row), _LEAST_ROW_CELLS)) > _MAX_WORKBOOK_CELLS:
                    break
                yield ["" if value is None else str(value) for value in row]
        except Exception as error:
            raise damaged from error
        if cells > _MAX_WORKBOOK_CELLS:
            raise ChestrankError(f"{name} spans too many cells, blank ones included. Use CSV.")

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        _check_size(name, unpacked)
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    except ChestrankError:
        raise
    except Exception as error:
        raise damaged from error
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            yield f"{name}, sheet {sheet.title!r}", rows(sheet)
