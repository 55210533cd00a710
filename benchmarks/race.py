"""Times chestrank and its peers in turns, in one process, and checks that they agree."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("CHESTRANK_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Thread pools spin for a while after their work, which would slow whoever runs next.
_SETTLE_SECONDS = 0.05


@dataclass(frozen=True)
class Result:
    """Median seconds, and how far each peer's output lies from ours."""

    seconds: float
    peer_seconds: Mapping[str, float]
    differences: Mapping[str, float]

    @property
    def ratios(self) -> dict[str, float]:
        return {peer: seconds / self.seconds for peer, seconds in self.peer_seconds.items()}


def _timed[T](work: Callable[[], T]) -> tuple[T, float]:
    time.sleep(_SETTLE_SECONDS)
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def race[T](
    ours: Callable[[], T],
    peers: Mapping[str, Callable[[], T]],
    *,
    difference: Callable[[T, T], float],
    tolerance: float,
    rounds: int,
    warm_ups: int = 1,
    repeats: int = 1,
) -> Result:
    """Taking turns spreads any drift in the machine's speed over all runners alike.

    Ours runs `repeats` times a round, for rows where one run of it is too short to time well.
    """
    runners = [ours, *peers.values()]
    for work in runners * warm_ups:
        work()
    times: list[list[float]] = [[] for _ in runners]
    for _ in range(rounds):
        outputs = []
        times[0] += [_timed(ours)[1] for _ in range(repeats - 1)]
        for work, own in zip(runners, times, strict=True):
            output, seconds = _timed(work)
            outputs.append(output)
            own.append(seconds)
    differences = {
        peer: float(difference(outputs[0], theirs))
        for peer, theirs in zip(peers, outputs[1:], strict=True)
    }
    if not all(each <= tolerance for each in differences.values()):
        raise SystemExit(f"The outputs differ by more than {tolerance}: {differences}")
    seconds, *peer_seconds = map(statistics.median, times)
    return Result(seconds, dict(zip(peers, peer_seconds, strict=True)), differences)
