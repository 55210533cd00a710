"""Times a reading with and without a run that fine-tunes on every core.

Usage: python -m benchmarks.during_a_run FILM COHORT
"""

import json
import statistics
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.serving import fresh_home
from core.evaluation.task import TaskKind
from core.imaging.intake import read_scan
from models.card import SHIPPED_XRAY_MODEL
from models.reader import read_with
from services.cohorts.selection import Selection
from services.model_shelf import model_named
from services.runs import records
from services.runs.conduct import CancelledError, Conductor
from services.runs.plan import Plan
from services.workers import READER

_RUN = "timed"


def _conduct() -> None:
    with suppress(CancelledError):
        Conductor(_RUN).conduct()


def measure(film: Path, cohort: Path) -> dict[str, float]:
    card, scan = model_named(SHIPPED_XRAY_MODEL), read_scan(film)

    def median_ms() -> float:
        seconds = []
        for _ in range(21):
            time.sleep(0.2)
            started = time.perf_counter()
            READER.call(read_with, card, scan)
            seconds.append(time.perf_counter() - started)
        return round(1000 * statistics.median(seconds), 1)

    idle = median_ms()
    selection = Selection((cohort,), TaskKind.MULTI_CLASS)
    records.add_run(_RUN, Plan(_RUN, selection, ("mobilenetv3+finetune",)))
    (run := threading.Thread(target=_conduct)).start()
    while "Training" not in records.find_run(_RUN).status:
        assert run.is_alive(), "The run stopped early."
        time.sleep(0.2)
    busy = median_ms()
    records.move_run(_RUN, records.ACTIVE, records.State.CANCELLED)
    run.join()
    return {"idle_ms": idle, "during_a_run_ms": busy}


if __name__ == "__main__":
    with fresh_home():
        print(json.dumps(measure(*map(Path, sys.argv[1:3])), indent=2))
