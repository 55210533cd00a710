"""Fetches series from the PACS, and hands them on as an upload. It is all of them or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.errors import ChestrankError
from core.imaging.limits import MAX_FILES, MAX_UNPACKED_BYTES
from core.upload import Upload
from services.pacs.connection import open_client
from services.pacs.records import PacsSeries, PacsStudy
from services.roles import Account
from services.uploads import Arrival, add_studies

_PULL_SECONDS = 1800


@dataclass
class Progress:
    """Shared between the pull's thread and whoever watches it."""

    files: int = 0
    received_bytes: int = 0
    is_received: bool = False
    is_cancelled: bool = False

    def advance(self, count: int) -> None:
        if self.is_cancelled:
            raise ChestrankError("It was cancelled.")
        self.received_bytes += count

    def finish(self) -> None:
        self.advance(0)
        self.is_received = True


def pull_series(
    actor: Account, study: PacsStudy, series: Sequence[PacsSeries], progress: Progress
) -> Arrival:
    try:
        files = _fetch(actor, study, series, progress)
        progress.finish()
    except ChestrankError as error:
        refusal = type(error)(f"{error} Nothing was added to your worklist.")
    else:
        return add_studies(actor, files)
    # Raised out here, since the first error's traceback holds every file in memory.
    raise refusal


def _fetch(
    actor: Account, study: PacsStudy, series: Sequence[PacsSeries], progress: Progress
) -> list[Upload]:
    too_large = (
        f"That is more than {MAX_FILES:,} images or {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit "
        "for one upload. Choose fewer series."
    )
    files: list[Upload] = []
    with open_client(actor) as client:
        if not series:
            raise ChestrankError("There is no series of images to fetch.")
        if sum(each.images or 0 for each in series) > MAX_FILES:
            raise ChestrankError(too_large)
        client.allow(MAX_UNPACKED_BYTES, _PULL_SECONDS, too_large, progress.advance)
        for each in series:
            count, name = 0, "PACS series" + f" {each.number}" * (each.number is not None)
            for count, data in enumerate(client.files(study.uid, each.uid), 1):
                if len(files) == MAX_FILES:
                    raise ChestrankError(too_large)
                files.append(Upload(f"{name}, image {count}", data))
                progress.files += 1
            # A CT with slices missing could otherwise be read as whole.
            if count < (each.images or 1):
                sent = f"{count:,} of a series' {each.images:,}" if count else "no"
                raise ChestrankError(f"The PACS sent {sent} images. Try again later.")
    return files
