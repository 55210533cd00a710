"""Which GPU a job's process computes on. Importing this loads no torch; calling it does."""

import gc
from collections.abc import Callable
from importlib import import_module


def count_gpus() -> int:
    """Also loads what every network needs, so that the first job does not wait for that."""
    gc.disable()  # a fifth of the loading would go on searching modules for garbage
    import torch

    import_module("models.transfer")
    gc.freeze()
    gc.enable()
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def on_gpu[T](number: int, work: Callable[[], T]) -> T:
    import torch

    torch.cuda.set_device(number)
    return work()
