import time

from core.store.files import new_id
from services.runs import records
from services.runs.plan import Plan
from tests.cohorts.synthetic import clean_rows, selection, write


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.2)


def queue_run(folder, *techniques, **options):
    """A tiny one on a synthetic cohort, for the server to conduct."""
    cohort = selection(write(folder, clean_rows(40)), **options)
    records.add_run(run_id := new_id(), Plan("Tiny", cohort, techniques))
    return run_id


def finished(run_id):
    until(lambda: records.find_run(run_id).state not in records.ACTIVE)
    run = records.find_run(run_id)
    assert run.is_complete, (run.message, run.failures)
    return run
