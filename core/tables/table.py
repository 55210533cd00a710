"""A table of text in which every cell knows its place in the user's file."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from core.errors import ChestrankError

Texts = NDArray[Any]
"""Of NumPy variable-width strings, which hold millions of short cells in little memory."""


def name_key(name: str) -> str:
    """What two spellings of a heading share: `F-score (%)` and `f_score` have one key."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_-]+|[(\[]?%[)\]]?$", "", folded) or folded


def cell_name(row_number: int, column_number: int) -> str:
    """The name that a spreadsheet shows, such as B7. Both numbers start at 1."""
    letters = ""
    while column_number:
        column_number, letter = divmod(column_number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row_number}"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows and columns count from 0 within `cells`; the numbers are those of the file."""

    name: str
    header: tuple[str, ...]
    cells: Texts
    row_numbers: tuple[int, ...]
    column_numbers: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, heading: str) -> int | None:
        key = name_key(heading)
        found = [index for index, name in enumerate(self.header) if name_key(name) == key]
        # Headings such as `score:A-1` and `score:A1` share a key, yet are different columns.
        found = [i for i in found if self.header[i].casefold() == heading.casefold()] or found
        if len(found) > 1:
            raise ChestrankError(
                f"{self.name}: {len(found)} columns are named {heading!r}. Keep one of them."
            )
        return found[0] if found else None

    def index(self, column: str | int) -> int:
        index = self.find(column) if isinstance(column, str) else column
        if index is None:
            raise ChestrankError(f"{self.name} has no column {column!r}. Add it.")
        return index

    def text(self, column: str | int) -> list[str]:
        """A column's cells, all blank if the table has no such column."""
        index = self.find(column) if isinstance(column, str) else column
        return [""] * len(self) if index is None else self.cells[:, index].tolist()

    def filled(self, column: str | int) -> list[str]:
        """A column in which no cell may be blank."""
        cells = self.text(column)
        if "" in cells:
            heading = self.header[self.index(column)] or "name"
            raise self.error(
                cells.index(""), column, f"the {heading} is empty. Fill it in or delete the row."
            )
        return cells

    def take(self, rows: list[int]) -> Table:
        numbers = tuple(self.row_numbers[row] for row in rows)
        return replace(self, cells=self.cells[rows], row_numbers=numbers)

    def cell(self, row: int, column: str | int) -> str:
        return cell_name(self.row_numbers[row], self.column_numbers[self.index(column)])

    def place(self, row: int, column: str | int | None = None) -> str:
        if column is None:
            return f"{self.name}, row {self.row_numbers[row]}"
        return f"{self.name}, cell {self.cell(row, column)}"

    def error(self, row: int, column: str | int | None, cause: str) -> ChestrankError:
        return ChestrankError(f"{self.place(row, column)}: {cause}")
