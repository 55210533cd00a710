"""Turns one of Hara's Kinetics-700 checkpoints into weights that load without unpickling."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from core.errors import ChestrankError
from models.volumes.networks import resnet, start_resnet
from models.volumes.old_checkpoint import old_state_dict


def _tensors(checkpoint: Path) -> dict[str, Tensor]:
    with checkpoint.open("rb") as file:
        is_old = not file.peek(2).startswith(b"PK")  # as the published ones are
        try:
            saved = old_state_dict(file) if is_old else torch.load(file, "cpu", weights_only=True)
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise ChestrankError(
                "It is not a whole PyTorch checkpoint of plain weights, and no code in it was run."
            ) from error
    state = saved.get("state_dict", saved) if isinstance(saved, dict) else None
    if not isinstance(state, dict) or not all(isinstance(each, Tensor) for each in state.values()):
        raise ChestrankError("It holds no state_dict of tensors.")
    # Training on several GPUs puts "module." before each name.
    return {str(name).removeprefix("module."): tensor for name, tensor in state.items()}


def convert_checkpoint(checkpoint: Path, output: Path) -> int:
    """Writes the trunk with its stem's colours summed, and returns the ResNet's depth."""
    try:
        stored = {k: v for k, v in _tensors(checkpoint).items() if not k.startswith("fc.")}
        deeper = any(name.startswith("layer1.2.") for name in stored)
        depth = 50 if any(".conv3." in name for name in stored) else 34 if deeper else 18
        network = resnet(depth, classes=1)
        start_resnet(network, stored)
    except ChestrankError as error:
        raise ChestrankError(
            f"{checkpoint.name}: {error} Use r3d18_K_200ep.pth, r3d34_K_200ep.pth or "
            "r3d50_K_200ep.pth from 3D-ResNets-PyTorch."
        ) from error
    output.parent.mkdir(parents=True, exist_ok=True)
    save_file(network.trunk.state_dict(), output)
    return depth
