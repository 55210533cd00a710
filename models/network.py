"""What all networks share: the device, and batched inference."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from core.errors import ChestrankError
from models.images import Images

Module = TypeVar("Module", bound=nn.Module)
T = TypeVar("T")
_FILM_PIXELS = 224 * 224


def best_device() -> torch.device:
    # TensorFloat-32 keeps three digits, which would make a result depend on the machine.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def placed(network: Module, device: torch.device | None = None) -> Module:
    """On the device, in the faster memory layout, and ready to infer."""
    for layer in network.to(device or best_device()).modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            flat = isinstance(layer, nn.Conv2d)
            layer.to(memory_format=torch.channels_last if flat else torch.channels_last_3d)
    return network.eval()


def within_memory(work: Callable[[int], T], batch: int) -> tuple[T, int]:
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
