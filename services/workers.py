"""Warm worker processes, which keep torch and native decoders out of the web process.

A worker reads calls from its standard input, so it ends with the server however that ends. Only
our own calls are ever unpickled.
"""

import io
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, ParamSpec, TypeVar, cast

from core.errors import ChestrankError
from core.home import HOME_VARIABLE, home
from services.memory import release_memory

P = ParamSpec("P")
T = TypeVar("T")


class WorkerCrashError(ChestrankError):
    """The process died during a call. The next call starts a new one."""


class Worker:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        bound = partial(function, *arguments, **options)
        return self.call_with_file(bound, io.BytesIO(pickle.dumps(())))

    def call_with_file(self, function: Callable[..., T], pickled_arguments: IO[bytes]) -> T:
        """For arguments so large that this process should not hold them meanwhile."""
        pickled_arguments.seek(0)
        with self._turn:
            process = self._running()
            assert process.stdin and process.stdout
            try:
                pickle.dump((home(), function), process.stdin)
                shutil.copyfileobj(pickled_arguments, process.stdin)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                process.kill()
                process.wait()
                raise WorkerCrashError("The worker stopped unexpectedly. Try again.") from None
        if error:
            raise error
        return cast(T, result)

    def warm_up(self, function: Callable[[], None]) -> None:
        threading.Thread(target=self.call, args=[function], daemon=True).start()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            command, root = [sys.executable, "-m", __name__], Path(__file__).parent.parent
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=root)
        return self._process


def _answer() -> bytes:
    folder, function = pickle.load(sys.stdin.buffer)
    arguments = pickle.load(sys.stdin.buffer)
    os.environ[HOME_VARIABLE] = str(folder)
    try:
        return pickle.dumps((function(*arguments), None))
    except ChestrankError as error:
        return pickle.dumps((None, ChestrankError(str(error))))
    except Exception:
        return pickle.dumps((None, RuntimeError(traceback.format_exc())))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # what a library prints must not land among the answers
        while True:
            answers.write(_answer())
            answers.flush()
            release_memory()


DECODER = Worker()
READER = Worker()

if __name__ == "__main__":
    _serve()
