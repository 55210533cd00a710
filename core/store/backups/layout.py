"""A backup is a plain zip: the tables, the home's files, and a manifest with each one's digest."""

import hashlib
from typing import IO

from pydantic import BaseModel

from core.store.scratch import NAMED_BY_ROWS

MANIFEST = "manifest.json"
# Each entry of these is whole in itself. The cache is left out, since it is made again.
WITHOUT_ROWS = ("cohorts", "models", "techniques", "backbones")
AREAS = (*NAMED_BY_ROWS, *WITHOUT_ROWS)
_CHUNK_BYTES = 1 << 20


class Manifest(BaseModel):
    revision: str
    tables: dict[str, str]
    files: dict[str, str]  # by path from the home folder


def table_entry(name: str) -> str:
    return f"tables/{name}.jsonl"


def file_entry(name: str) -> str:
    return f"files/{name}"


def copy(source: IO[bytes], target: IO[bytes]) -> str:
    """Returns the SHA-256 of what was copied."""
    digest = hashlib.sha256()
    while chunk := source.read(_CHUNK_BYTES):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()
