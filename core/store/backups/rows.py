"""Tables as lines of JSON, which either database can take back."""

import json
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import islice
from typing import IO, Any

from sqlalchemy import Column, Connection, DateTime, LargeBinary, MetaData, Table, func, select

_ROWS_AT_ONCE = 500
# Whoever finds a backup must not find the key to the hospital's PACS in it.
_LEFT_BLANK = {"pacs": {"authorization": ""}}


def tables_of(connection: Connection) -> list[Table]:
    """As they stand, whatever the revision. Each comes after those that it refers to."""
    (found := MetaData()).reflect(connection)
    return [table for table in found.sorted_tables if table.name != "alembic_version"]


def _as_text(value: bytes | datetime) -> str:
    return value.hex() if isinstance(value, bytes) else value.isoformat()


def write_rows(connection: Connection, table: Table, file: IO[bytes]) -> None:
    blanks = _LEFT_BLANK.get(table.name, {})
    query = select(table).order_by(*table.primary_key)
    for row in connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)).mappings():
        file.write(json.dumps(dict(row) | blanks, default=_as_text).encode() + b"\n")


def _parser(column: Column[Any]) -> Callable[[Any], object]:
    if isinstance(column.type, LargeBinary):
        return bytes.fromhex
    return datetime.fromisoformat if isinstance(column.type, DateTime) else lambda value: value


def read_rows(connection: Connection, table: Table, lines: Iterable[bytes]) -> None:
    parsers = {column.name: _parser(column) for column in table.columns}
    rows = (
        {name: None if value is None else parsers[name](value) for name, value in row.items()}
        for row in map(json.loads, lines)
    )
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        connection.execute(table.insert(), some)
    counter = table.autoincrement_column
    if connection.dialect.name == "postgresql" and counter is not None:
        # Or the next new row would be given an id that is taken.
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        connection.execute(select(func.setval(sequence, func.max(counter))))
