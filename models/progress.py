"""How work deep inside a job tells whoever is listening how far it has got."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Epoch:
    training_loss: float
    validation_loss: float


@dataclass(frozen=True)
class Step:
    """`done` of `total` units of one stage, with the learning curve so far if it is training."""

    stage: str
    done: int
    total: int
    curve: list[Epoch] = field(default_factory=list)


_listener: ContextVar[Callable[[Step], None]] = ContextVar("listener", default=lambda _: None)


@contextmanager
def listening(listener: Callable[[Step], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(step: Step) -> None:
    _listener.get()(step)


def tracked[T](stage: str, items: Iterable[T], total: int) -> Iterator[T]:
    report(Step(stage, 0, total))
    for done, item in enumerate(items, 1):
        yield item
        report(Step(stage, done, total))
