"""Reads many scans in a row. Films are decoded and scored side by side."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from core.imaging.found import Found, Skipped, setting_aside
from core.imaging.intake import Loader, list_loaders
from core.imaging.sources import list_sources
from models.card import SHIPPED_XRAY_MODEL, ModelCard
from models.reader import read_with
from models.reading import Reading
from models.suitability import input_of, models_for

_THREADS = min(os.cpu_count() or 1, 16)


@dataclass(frozen=True)
class _Loaded:
    found: Found
    card: ModelCard
    reading: Reading | None


def read_all(
    path: Path, cards: Sequence[ModelCard], skipped: list[Skipped], *, heat: bool
) -> Iterator[tuple[Found, ModelCard, Reading]]:
    """In the order of the files, each by the only card or else by the first that suits it."""

    def load(loader: Loader) -> _Loaded | list[Skipped]:
        found, own = None, list[Skipped]()
        with setting_aside(loader.name, own):
            found = loader.load()
        if not found:
            return own
        card = cards[0] if len(cards) == 1 else models_for(input_of(found.scan), cards)[0]
        # Any other reading takes all the cores, so it waits for its turn.
        alone = heat or card.name != SHIPPED_XRAY_MODEL
        return _Loaded(found, card, None if alone else read_with(card, found.scan, heat=False))

    with ExitStack() as archives, ThreadPoolExecutor(_THREADS) as pool:
        waiting = deque(list_loaders(list_sources([path], archives, skipped), None, skipped))
        ahead = deque[Future[_Loaded | list[Skipped]]]()
        room = 0  # the first scan goes alone, as it loads the libraries and the model
        while waiting or ahead:
            while waiting and waiting[0].is_flat and len(ahead) < room:
                ahead.append(pool.submit(load, waiting.popleft()))
            # A volume is never loaded ahead, so that only one is in memory.
            loaded = ahead.popleft().result() if ahead else load(waiting.popleft())
            room = 2 * _THREADS
            if isinstance(loaded, list):
                skipped += loaded
            else:
                reading = loaded.reading or read_with(loaded.card, loaded.found.scan, heat=heat)
                yield loaded.found, loaded.card, reading
