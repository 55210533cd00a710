"""Starts a 3D network from stored weights, inflating 2D ones (Carreira and Zisserman 2017)."""

from collections.abc import Mapping, Set
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from core.errors import ChestrankError


def inflate(kernel_oiyx: Tensor, depth: int, *, centred: bool = False) -> Tensor:
    """Shared evenly between the planes, or all in the middle one if `centred` and there is one.

    Either way, a stack of equal images gives what one image did.
    """
    shares = torch.eye(depth)[depth // 2] if centred and depth % 2 else torch.ones(depth) / depth
    return kernel_oiyx[:, :, None] * shares[:, None, None]


def read_tensors(file: Path, layers: tuple[str, ...] = ()) -> dict[str, Tensor]:
    """Only those of any named layers, as VGG's dense layers alone are half a gigabyte."""
    prefixes = tuple(f"{layer}." for layer in layers) or ""
    try:
        with safe_open(file, "pt") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names if name.startswith(prefixes)}
    except SafetensorError as error:
        raise ChestrankError("The weights are not a whole safetensors file.") from error


def require_same_names(wanted: Set[str], stored: Set[str]) -> None:
    for fault, names in ("lack", wanted - stored), ("also hold", stored - wanted):
        if odd := sorted(name for name in names if not name.endswith(".num_batches_tracked")):
            raise ChestrankError(
                f"The weights are for another network: they {fault} {odd[0]}"
                + (f" and {len(odd) - 1} more." if odd[1:] else ".")
            )


def load_inflated(
    layers: Mapping[str, nn.Module], stored: Mapping[str, Tensor], *, centred: bool = False
) -> None:
    """Colours are summed for a grey input. A tensor too few or too many is an error."""
    wanted = {
        name: tensor
        for prefix, layer in layers.items()
        for name, tensor in layer.state_dict(prefix=f"{prefix}.").items()
    }
    require_same_names(wanted.keys(), stored.keys())
    for name, tensor in stored.items():
        own = wanted[name]
        if own.ndim == 5 and tensor.ndim == 4:
            tensor = inflate(tensor, own.shape[2], centred=centred)
        if own.ndim == tensor.ndim == 5 and own.shape[1] == 1:
            tensor = tensor.sum(1, keepdim=True)
        if tensor.shape != own.shape:
            raise ChestrankError(
                f"The weights are for another network: {name} has shape "
                f"{tuple(stored[name].shape)}, not {tuple(own.shape)}."
            )
        if not tensor.isfinite().all():
            raise ChestrankError(f"The weights are damaged: {name} is not all finite numbers.")
        own.copy_(tensor)
