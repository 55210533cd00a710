"""The cohorts that are kept under the home folder: a folder each, with a labels.csv."""

import re
import shutil
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path

from core.cohorts.cohort import Case
from core.cohorts.manifest import read_cohort
from core.disk import exists
from core.errors import ChestrankError
from core.evaluation.task import label_key
from core.store.files import move
from core.tables.rows import sheets
from services.cohorts.cache import discard
from services.cohorts.report import Report, report_on
from services.cohorts.selection import Selection
from services.cohorts.stored import (
    SHARED_PREFIX,
    SUFFIX,
    cohorts_folder,
    holds_volume,
    preview_file,
)
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note_alone
from services.workers import Worker

AUDITOR = Worker(background=True)
_REMOVING = "labels.removed"
_NAME = re.compile(r"\w[\w -]{0,59}")


@dataclass(frozen=True, eq=False)
class StoredCohort:
    path: Path
    cases: list[Case]

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def by_label(self) -> dict[str, list[Case]]:
        """The commonest first. A case with several findings is under each."""
        spellings: dict[str, str] = {}
        found: dict[str, list[Case]] = {}
        for case in self.cases:
            for label in map(str.strip, case.label.split("|")):
                found.setdefault(spellings.setdefault(label_key(label), label), []).append(case)
        return dict(sorted(found.items(), key=lambda item: -len(item[1])))

    @property
    def counts(self) -> Counter[str]:
        return Counter({label: len(cases) for label, cases in self.by_label.items()})

    @cached_property
    def of_volumes(self) -> bool:
        return holds_volume(self.cases[0].image)


@lru_cache(maxsize=32)
def _read(table: Path, _version: tuple[int, int]) -> StoredCohort | None:
    """None once every study has been withdrawn from it."""
    rows = sum(1 for _, rows in sheets(table) for _ in islice(rows, 2))
    return StoredCohort(table.parent, read_cohort(table)) if rows > 1 else None


def list_cohorts(actor: Account) -> list[StoredCohort]:
    actor.require(Role.ADMIN)
    tables = {table: table.stat() for table in sorted(cohorts_folder().glob("[!.]*/labels.csv"))}
    found = (_read(table, (status.st_ino, status.st_mtime_ns)) for table, status in tables.items())
    return [cohort for cohort in found if cohort]


def holds_volumes(selection: Selection) -> bool:
    """For a selection of stored cohorts."""
    return holds_volume(next(selection.cohorts[0].glob(f"*{SUFFIX}")))


def _folder(name: str) -> Path:
    if not _NAME.fullmatch(name):
        raise NotAllowedError("There is no such cohort.")
    return cohorts_folder() / name


def free_folder(name: str) -> Path:
    if not _NAME.fullmatch(name) or name.casefold().startswith(SHARED_PREFIX):
        raise ChestrankError(
            "Name the cohort with up to 60 letters, digits, spaces and hyphens, "
            f"not starting with {SHARED_PREFIX!r}."
        )
    if name.casefold() in (folder.name.casefold() for folder in cohorts_folder().glob("*")):
        raise ChestrankError(f"There is a cohort {name} already. Choose another name.")
    return _folder(name)


def preview_jpeg(actor: Account, name: str, stem: str) -> bytes:
    actor.require(Role.ADMIN)
    file = preview_file(_folder(name) / f"{stem}{SUFFIX}")
    if not (_NAME.fullmatch(stem) and file.is_file()):
        raise NotAllowedError("There is no such image.")
    return file.read_bytes()


def _remove_images(folder: Path) -> None:
    discard(list(folder.glob(f"*{SUFFIX}")))
    shutil.rmtree(folder, ignore_errors=True)


def finish_removals() -> None:
    """Those that a kill cut short."""
    for marker in cohorts_folder().glob(f"*/{_REMOVING}"):
        _remove_images(marker.parent)


def remove_cohort(actor: Account, name: str) -> None:
    """Its cached images go too. Leaderboards and models that came from it stay."""
    actor.require(Role.ADMIN)
    folder = _folder(name)
    if not exists(table := folder / "labels.csv"):
        return
    move(table, folder / _REMOVING)
    try:
        note_alone(actor, Action.DELETED, f"cohort {name}")
    finally:
        _remove_images(folder)  # even on a full disk, where this is how room is made


def start_audit(actor: Account, selection: Selection) -> Future[Report]:
    actor.require(Role.ADMIN)
    return AUDITOR.start(partial(report_on, selection))
