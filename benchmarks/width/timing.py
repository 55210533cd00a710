"""What is measured of one page or command."""

from typing import NamedTuple


class Timing(NamedTuple):
    """All in seconds. `first` is a page's first visit, which fills the caches."""

    name: str
    seconds: float
    limit: float | None = None
    first: float | None = None

    def __str__(self) -> str:
        is_over = self.limit is not None and self.seconds >= self.limit
        text = f"**{written(self.seconds)}**" if is_over else written(self.seconds)
        return f"{text} ({written(self.first)})" if self.first else text


def written(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.3g} s"
