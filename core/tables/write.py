"""Writes CSV that is safe to open in a spreadsheet and that reads back unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain

# A spreadsheet runs text that starts so as a formula, unless an apostrophe goes before it.
GUARDED = re.compile(r"'*\s*[=+\-@]")


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """None is written as an empty cell, and numbers with all their digits."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and GUARDED.match(cell) else cell for cell in row]
        for row in chain([header], rows)
    )
    # Excel reads a file without the byte-order mark in the local code page.
    return text.getvalue().encode("utf-8-sig")
