"""What reading a set of files gives. Names may identify a patient: show them, never store them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.errors import ChestrankError
from core.imaging.geometry import Spacing
from core.imaging.scan import Scan

DAMAGED = "The file is cut short or damaged. Export it again."


@dataclass(frozen=True)
class Description:
    """A scan as written: before inversion, conversion to grey, turning and resampling."""

    modality: str | None
    shape: tuple[int, ...]
    spacing_mm: Spacing
    unit: str | None
    min: float
    max: float
    mean: float
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Found:
    scan: Scan
    description: Description
    files: tuple[str, ...] = field(repr=False)
    """In order of position along the slice normal."""
    series_name: str | None = field(default=None, repr=False)
    patient_id: str | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        others = len(self.files) - 1
        return f"{self.files[0]} and {others} more" if others else self.files[0]


@dataclass(frozen=True)
class Skipped:
    file: str = field(repr=False)
    reason: str


@dataclass(frozen=True)
class Intake:
    found: tuple[Found, ...]
    skipped: tuple[Skipped, ...]

    def require_scans(self) -> tuple[Found, ...]:
        if not self.found:
            raise nothing_readable(self.skipped)
        return self.found


def nothing_readable(skipped: Sequence[Skipped]) -> ChestrankError:
    """One error that gives the first reason."""
    if not skipped:
        return ChestrankError("There are no files to read. Choose a scan, a folder or a zip.")
    first, *others = skipped
    rest = f" Nor did {len(others)} more hold a readable scan." if others else ""
    return ChestrankError(f"{first.file}: {first.reason}{rest}")


@contextmanager
def setting_aside(name: str, skipped: list[Skipped]) -> Iterator[None]:
    """Turns a failure into an entry in `skipped`.

    A library's own message is dropped, since it may quote a path or a value from the header.
    """
    try:
        yield
    except ChestrankError as error:
        skipped.append(Skipped(name, str(error)))
    except (FileNotFoundError, PermissionError) as error:
        skipped.append(Skipped(name, f"{error.strerror}. Check the path and who may read it."))
    except MemoryError:
        skipped.append(Skipped(name, "There is not enough memory for it. Open fewer scans."))
    except Exception:
        skipped.append(Skipped(name, DAMAGED))
