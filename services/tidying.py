"""Finishes or undoes what killed processes left half done. Some of it holds patients' pixels."""

import logging
import threading
import time

from core.errors import StorageError
from core.store.scratch import sweep
from services import shared_cohort
from services.cohorts.library import finish_removals

_SECONDS_BETWEEN = 900


def tidy() -> None:
    shared_cohort.finish_withdrawals()
    finish_removals()
    sweep()


def _tidy_for_ever() -> None:
    while True:
        try:
            tidy()
        except (StorageError, OSError) as error:
            logging.getLogger(__name__).warning("The home folder was not tidied. %s", error)
        time.sleep(_SECONDS_BETWEEN)


def keep_tidy() -> None:
    threading.Thread(target=_tidy_for_ever, daemon=True).start()
