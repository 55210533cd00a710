"""What every reader owes any input: a valid result or a ChestrankError, in bounded time and memory.

CHESTRANK_FUZZ=20 tries twenty times as many examples, and new ones on each run.
"""

import json
import os
import resource
import signal
import warnings
from contextlib import contextmanager

import psutil
from hypothesis import HealthCheck, event, settings

from core.errors import ChestrankError

_TIMES = int(os.environ.get("CHESTRANK_FUZZ", 0))
# Each sample is a few kilobytes, and is read in milliseconds.
_CPU_SECONDS, _GROWTH_KIB, _ADDRESS_BYTES = 10, 2**18, 2**32


def tries(examples):
    return settings(
        max_examples=examples * (_TIMES or 1),
        derandomize=not _TIMES,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def _hang(*_):
    raise AssertionError("The reader hangs.") from None


def _peak_kib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@contextmanager
def read_or_refused():
    limits, peak_kib = resource.getrlimit(resource.RLIMIT_AS), _peak_kib()
    most_bytes = psutil.Process().memory_info().vms + _ADDRESS_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (most_bytes, limits[1]))
    handler = signal.signal(signal.SIGPROF, _hang)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
        event("read")
    except ChestrankError as refusal:
        event("refused")
        assert str(refusal).encode()
    finally:
        seconds_left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert seconds_left, "The reader hung, and took the alarm for a damaged file."
    assert _peak_kib() - peak_kib < _GROWTH_KIB


def assert_plain_json(value):
    """No infinity, NaN or half of a surrogate pair, which the store and the browser refuse."""
    json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
