"""Prepared images, and what is derived from them, in memory or streamed from the cache.

The cache has a folder for each image, and in it a file for each form and each kind of feature. So
cohorts, folds, heads and ensembles share them, and work that was cut short is not lost.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from core.disk import whole_file
from models.cores import take_share
from models.progress import Step, report

Rows = NDArray[np.intp] | slice
Derivation = Callable[[NDArray[Any]], NDArray[Any]]
_CHUNK, _WRITERS = 32, 8
_WAIT_SECONDS = 0.05


class Images(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Rows) -> NDArray[Any]:
        """Loads these images."""

    @abstractmethod
    def take(self, rows: NDArray[np.intp]) -> Images:
        """Narrows to these images, without loading them."""

    @abstractmethod
    def derive(self, name: str, derivation: Derivation, stage: str) -> Images:
        """The derivation of each image. `name` must change whenever its results would."""


@dataclass(frozen=True)
class HeldImages(Images):
    array: NDArray[Any]

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Rows) -> NDArray[Any]:
        return self.array[rows]

    def take(self, rows: NDArray[np.intp]) -> Images:
        return HeldImages(self.array[rows])

    def derive(self, name: str, derivation: Derivation, stage: str) -> Images:
        return HeldImages(derivation(self.array))


@dataclass(frozen=True)
class CachedImages(Images):
    folders: Sequence[Path]
    name: str

    def __len__(self) -> int:
        return len(self.folders)

    def __getitem__(self, rows: Rows) -> NDArray[Any]:
        chosen = range(len(self))[rows] if isinstance(rows, slice) else rows
        return np.stack([np.load(self.file(row)) for row in chosen])

    def take(self, rows: NDArray[np.intp]) -> Images:
        return CachedImages([self.folders[row] for row in rows], self.name)

    def derive(self, name: str, derivation: Derivation, stage: str) -> Images:
        """Jobs that want the same at once share the work: each skips what another has claimed."""
        derived = CachedImages(self.folders, f"{self.name}.{name}")
        missing = derived.missing().tolist()
        total, done = len(missing), 0
        while missing:
            elsewhere = []
            for start in range(0, len(missing), _CHUNK):
                report(Step(stage, done, total))
                with derived._claimed(chunk := missing[start : start + _CHUNK]) as rows:
                    if rows:
                        take_share()
                        derived._put_all(rows, derivation(self[np.array(rows)]))
                lacking = [row for row in chunk if not derived.file(row).exists()]
                elsewhere += lacking
                done += len(chunk) - len(lacking)
            if missing := elsewhere:
                time.sleep(_WAIT_SECONDS)
        return derived

    @contextmanager
    def _claimed(self, rows: Sequence[int]) -> Iterator[list[int]]:
        """Those that are still to be made. The system frees the claims of a job that dies."""
        locks, own = {row: self.file(row).with_suffix(".lock") for row in rows}, []
        with ExitStack() as held:
            for row in rows:
                with suppress(Timeout):
                    held.enter_context(FileLock(locks[row], blocking=False))
                    own.append(row)
            yield [row for row in own if not self.file(row).exists()]
        for row in own:
            # Whoever locks it from now on finds the image made, so the lock need not be one file.
            with suppress(OSError):
                locks[row].unlink()

    def _put_all(self, rows: Sequence[int], arrays: NDArray[Any]) -> None:
        """Each file waits for the disk, so they wait together."""
        with ThreadPoolExecutor(_WRITERS) as writers:
            list(writers.map(self.put, rows, arrays))

    def file(self, row: int) -> Path:
        return self.folders[row] / f"{self.name}.npy"

    def missing(self) -> NDArray[np.intp]:
        return np.flatnonzero([not self.file(row).exists() for row in range(len(self))])

    def put(self, row: int, array: NDArray[Any]) -> None:
        with whole_file(self.file(row)) as file:
            np.save(file, array)
