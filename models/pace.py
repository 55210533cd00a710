"""What keeps a training quick and repeatable on its device."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from models.images import HeldImages, Images


def _convolutions(network: nn.Module) -> list[nn.Conv2d | nn.Conv3d]:
    return [each for each in network.modules() if isinstance(each, nn.Conv2d | nn.Conv3d)]


def half_precision(network: nn.Module, device: torch.device) -> torch.dtype | None:
    """The type for mixed precision, where it pays. A GPU from before bfloat16 takes float16."""
    groups = {each.groups for each in _convolutions(network)}
    if groups and device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bfloat16 else torch.float16
    # A CPU runs depthwise convolutions faster in full precision.
    return torch.bfloat16 if groups == {1} and torch.cpu._is_avx512_bf16_supported() else None


@contextmanager
def repeatable(network: nn.Module) -> Iterator[None]:
    """A head gains nothing from threads, and on one it learns the same whatever else is running."""
    threads, cudnn = torch.get_num_threads(), torch.backends.cudnn
    deterministic, cudnn.deterministic = cudnn.deterministic, True
    torch.set_num_threads(threads if _convolutions(network) else 1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        cudnn.deterministic = deterministic


def loaded_ahead(images: Images, batches: Sequence[NDArray[np.intp]]) -> Iterator[NDArray[Any]]:
    """Each batch is read from disk while the one before it is learnt from."""
    if isinstance(images, HeldImages):
        yield from map(images.__getitem__, batches)
        return
    with ThreadPoolExecutor(1) as loader:
        coming = loader.submit(images.__getitem__, batches[0])
        for rows in batches[1:]:
            ready, coming = coming.result(), loader.submit(images.__getitem__, rows)
            yield ready
        yield coming.result()
