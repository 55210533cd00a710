"""Warm worker processes, which keep torch and native decoders out of the web process.

A worker ends with its parent however that ends, even in the middle of a call. Only our own calls
are ever unpickled.
"""

import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, cast

from core.disk import full_disk_explained
from core.errors import ChestrankError, StorageError
from core.home import DATABASE_VARIABLE, HOME_VARIABLE, home
from services.memory import release_memory

_NICENESS = 10
# Training frees and takes the same large blocks at every step. glibc would map them afresh.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}


class WorkerCrashError(ChestrankError):
    """The process died during a call. The next call starts a new one."""


class Worker:
    def __init__(self, *, background: bool = False) -> None:
        """A background worker gives way to the others, so that people at the screen never wait."""
        self._background = background
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call[**P, T](self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        bound = partial(function, *arguments, **options)
        return self.call_with_file(bound, io.BytesIO(pickle.dumps(())))

    def call_with_file[T](self, function: Callable[..., T], pickled_arguments: IO[bytes]) -> T:
        """For arguments so large that this process should not hold them meanwhile."""
        pickled_arguments.seek(0)
        with self._turn:
            process = self._running()
            assert process.stdin and process.stdout
            try:
                database_url = os.environ.get(DATABASE_VARIABLE, "")
                pickle.dump((home(), database_url, function), process.stdin)
                shutil.copyfileobj(pickled_arguments, process.stdin)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except EOFError, BrokenPipeError, pickle.UnpicklingError:
                process.kill()
                process.wait()
                raise WorkerCrashError("The worker stopped unexpectedly. Try again.") from None
        if error:
            raise error
        return cast(T, result)

    def start[T](self, function: Callable[[], T]) -> Future[T]:
        """Calls it from a daemon thread, as an executor's would hold up this process's exit."""
        future: Future[T] = Future()

        def settle() -> None:
            try:
                future.set_result(self.call(function))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=settle, daemon=True).start()
        return future

    def warm_up(self, function: Callable[[], None]) -> None:
        def warm() -> None:
            with suppress(WorkerCrashError):  # the first call starts another
                self.call(function)

        threading.Thread(target=warm, daemon=True).start()

    def stop(self) -> None:
        """A call that is under way raises WorkerCrashError."""
        if process := self._process:
            process.kill()
            process.wait()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            niceness = _NICENESS * self._background
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(os.getpid()), str(niceness)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=Path(__file__).parent.parent,
                env=(_KEEP_FREED_MEMORY if self._background else {}) | dict(os.environ),
            )
        return self._process


def _answer() -> bytes:
    folder, database_url, function = pickle.load(sys.stdin.buffer)
    arguments = pickle.load(sys.stdin.buffer)
    os.environ.update({HOME_VARIABLE: str(folder), DATABASE_VARIABLE: database_url})
    try:
        with full_disk_explained():
            return pickle.dumps((function(*arguments), None))
    except StorageError as error:
        return pickle.dumps((None, error))
    except ChestrankError as error:
        return pickle.dumps((None, ChestrankError(str(error))))
    except Exception:
        return pickle.dumps((None, RuntimeError(traceback.format_exc())))


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _serve(parent: int, niceness: int) -> None:
    """It is told its parent, which may have died by the time that it could ask."""
    os.nice(niceness)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    # A signal to the whole group is for the parent. Dying first would look like a crash.
    for each in signal.SIGINT, signal.SIGTERM:
        signal.signal(each, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what a library prints must not land among the answers
        while True:
            answers.write(_answer())
            answers.flush()
            release_memory()


DECODER = Worker()
READER = Worker()

if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
