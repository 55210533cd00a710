import json

import pytest

from core.tables.write import csv_bytes
from core.upload import Upload


@pytest.fixture(scope="session")
def reference(data):
    """The worked cases of one file that are of the given kinds."""

    def cases(name, *kinds):
        every = json.loads((data / "reference" / f"{name}.json").read_text())["cases"]
        chosen = [case for case in every if case["kind"] in kinds]
        assert chosen
        return chosen

    return cases


@pytest.fixture(scope="session")
def as_table():
    """A CSV upload whose rows are named T1, T2… (or C1, C2…) and whose columns C1, C2…"""

    def table(rows, prefix):
        header = ["name", *(f"C{number}" for number in range(1, len(rows[0]) + 1))]
        named = ([f"{prefix}{number}", *row] for number, row in enumerate(rows, 1))
        return Upload("t.csv", csv_bytes(header, named))

    return table
