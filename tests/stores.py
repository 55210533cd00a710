"""Looks at a home folder from outside."""

import gc
import io

from core.store import database
from core.store.backups.rows import tables_of
from core.upload import Upload
from services.uploads import add_studies
from tests.cohorts.synthetic import picture


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def reopen():
    """Closes the databases, so that the next transaction starts as a new process's would."""
    database._open.cache_clear()
    gc.collect()


def film(seed, label="well"):
    picture(seed, label).save(png := io.BytesIO(), "PNG")
    return Upload(f"{seed}.png", png.getvalue())


def upload(owner, *seeds):
    return [each.study_id for each in add_studies(owner, [*map(film, seeds)]).studies]


def cohort_files(count=40):
    """An upload of class folders."""
    labels = {number: ("ill", "well")[number % 2] for number in range(count)}
    return [Upload(f"{label}/{n}.png", film(n, label).data) for n, label in labels.items()]


def rows():
    """Every table but the audit trail, without the id that pairs a database with its home."""
    with database.transaction() as session:
        connection = session.connection()
        return {
            table.name: sorted(
                repr(row) for row in connection.execute(table.select()) if row[0] != "home-id"
            )
            for table in tables_of(connection)
            if table.name != "deeds"
        }
