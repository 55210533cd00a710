"""Looks at a home folder from outside."""

import gc

from core.store import database


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def reopen():
    """Closes the databases, so that the next transaction starts as a new process's would."""
    database._open.cache_clear()
    gc.collect()
