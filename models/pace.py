"""What keeps a training quick and repeatable on its device."""

import copy
import gc
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.images import HeldImages, Images
from models.network import rehearse

# Torch gives these in any recorded training, and a user can do nothing about them.
for _harmless in "The AccumulateGrad node's stream", "Attempting to run cuBLAS, but there was no":
    warnings.filterwarnings("ignore", _harmless)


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


def recorded_for_training(
    network: nn.Module, batch: Tensor, mixed: Callable[..., torch.autocast]
) -> nn.Module:
    """Both passes as CUDA graphs, for batches of this shape, or the network if they cannot be.

    A 2D network's small layers keep a GPU waiting on their launches.
    """
    state = copy.deepcopy(network.state_dict())
    whole = nn.Sequential(network)  # its `forward` is replaced, and the network's own is spared
    gc.collect()  # an earlier fold's graphs hold their memory until then
    try:
        with torch.random.fork_rng([batch.device]), mixed(cache_enabled=False):
            rehearse(network, batch)
            torch.cuda.make_graphed_callables(whole, (batch.clone(),), allow_unused_input=True)
    except RuntimeError as error:  # a lack of memory, or a layer that waits for the GPU
        logging.getLogger(__name__).warning("It trains unrecorded, so slower: %.200s", error)
    network.load_state_dict(state)  # the rehearsals have moved its batch norms
    return whole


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
