"""What all networks share: the device, batched inference and the form of an answer."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from models.film import Films
from models.opinion import Opinion

Network = TypeVar("Network", bound=nn.Module)


def best_device() -> torch.device:
    # TensorFloat-32 keeps three digits, which would make a result depend on the machine.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def placed(network: Network, device: torch.device | None = None) -> Network:
    """On the device, in the faster memory layout, and ready to infer."""
    return network.to(device or best_device()).to(memory_format=torch.channels_last).eval()


@torch.no_grad()
def in_batches(step: Callable[[Tensor], Tensor], films: Films, device: torch.device) -> Tensor:
    # On a CPU, small batches stay in cache and run up to twice as fast.
    size = 64 if device.type == "cuda" else 8
    starts = range(0, len(films), size)
    return torch.cat([step(torch.tensor(films[i : i + size], device=device)) for i in starts])


def unit_range(films_nyx: Tensor) -> Tensor:
    """8-bit films as one-channel images from 0 to 1."""
    return films_nyx[:, None].float() / 255


def as_opinion(labels: Sequence[str], logits: Tensor, heat_cyx: Tensor) -> Opinion:
    """A map with no positive evidence stays empty; it is not stretched to look hot."""
    heat = heat_cyx / heat_cyx.amax((1, 2), keepdim=True).clamp_min(1e-12)
    return Opinion(
        scores=dict(zip(labels, logits.softmax(0).tolist(), strict=True)),
        heat_czyx=(heat[:, None] * 255).round().byte().cpu().numpy(),
    )
