"""What all networks share: the device, and batched inference."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from core.errors import ChestrankError
from models.images import Images

_FILM_PIXELS = 224 * 224
# TensorFloat-32 keeps three digits, which would make a result depend on the machine.
torch.backends.cudnn.allow_tf32 = False


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def placed[Module: nn.Module](
    network: Module, device: torch.device | None = None, *, half: bool = False
) -> Module:
    """On the device, in the faster memory layout, and ready to infer.

    That is channels-last, except on a GPU in single precision.
    """
    device = device or best_device()
    for layer in network.to(device).modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            last = torch.channels_last if isinstance(layer, nn.Conv2d) else torch.channels_last_3d
            is_last = half or device.type == "cpu"
            layer.to(memory_format=last if is_last else torch.contiguous_format)
    return network.eval()


def within_memory[T](work: Callable[[int], T], batch: int) -> tuple[T, int]:
    """Halves the batch until the work fits the GPU. Returns the result and the batch that did."""
    while batch:
        try:
            return work(batch), batch
        except torch.OutOfMemoryError:
            batch //= 2
        torch.cuda.empty_cache()
    raise ChestrankError(
        "The GPU has too little memory for even one image. Close what else is using it, choose a "
        "smaller technique, or hide the GPU with CUDA_VISIBLE_DEVICES=-1."
    )


def rehearse(network: nn.Module, given: Tensor) -> None:
    """Raises if a layer waits for the GPU. To find that out while recording would spoil CUDA."""
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        network(given)
    finally:
        torch.cuda.set_sync_debug_mode("default")


def sent(array: NDArray[Any], device: torch.device) -> Tensor:
    """From pinned memory a copy joins the GPU's queue, and the next batch loads meanwhile."""
    # Copying in torch would wake its threads, which then spin on the cores that ONNX Runtime needs.
    tensor = torch.from_numpy(array.copy())
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


@torch.no_grad()
def in_batches(
    step: Callable[[Tensor], Tensor], images: NDArray[Any] | Images, device: torch.device
) -> Tensor:
    def work(size: int) -> Tensor:
        starts = range(0, len(images), size)
        return torch.cat([step(sent(images[i : i + size], device)) for i in starts])

    # On a CPU, small batches stay in cache and run up to twice as fast.
    pixels = _FILM_PIXELS * (64 if device.type == "cuda" else 8)
    return within_memory(work, max(pixels // images[:1].size, 1))[0]


def unit_range(films_nyx: Tensor) -> Tensor:
    """8-bit films as one-channel images from 0 to 1."""
    return films_nyx[:, None].float() / 255
