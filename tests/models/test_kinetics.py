"""Checkpoints here are synthetic, with the names and shapes of kenshohara/3D-ResNets-PyTorch."""

from collections import Counter
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional

from cli.convert import convert
from core.errors import ChestrankError
from models.catalogue import technique_named
from models.inflation import inflate
from models.volumes.classifier import started
from models.volumes.kinetics import _tensors, convert_checkpoint
from models.volumes.networks import resnet


def hara_state(depth):
    shapes = {"fc.weight": (700, 2048 if depth == 50 else 512), "fc.bias": (700,)}

    def add(convolution, norm, width, channels, side):
        shapes[f"{convolution}.weight"] = (width, channels, side, side, side)
        for part in "weight", "bias", "running_mean", "running_var":
            shapes[f"{norm}.{part}"] = (width,)
        return width

    channels = add("conv1", "bn1", 64, 3, 7)
    for layer, blocks in enumerate((2, 2, 2, 2) if depth == 18 else (3, 4, 6, 3), 1):
        w = 32 * 2**layer
        for block in range(blocks):
            at, entering = f"layer{layer}.{block}", channels
            steps = [(w, 1), (w, 3), (4 * w, 1)] if depth == 50 else [(w, 3), (w, 3)]
            for n, (width, side) in enumerate(steps, 1):
                channels = add(f"{at}.conv{n}", f"{at}.bn{n}", width, channels, side)
            if entering != channels:
                add(f"{at}.downsample.0", f"{at}.downsample.1", channels, entering, 1)
    # One number a tensor, repeated, keeps the file small.
    return {name: torch.tensor(1.0 + n).expand(s) for n, (name, s) in enumerate(shapes.items())}


def checkpoint(state, folder, zipped=False):
    whole = {"epoch": 200, "state_dict": state, "scheduler": {"milestones": Counter([50, 100])}}
    torch.save(whole, file := folder / "r3d.pth", _use_new_zipfile_serialization=zipped)
    return file


def test_a_converted_checkpoint_starts_its_own_resnet_and_no_other(tmp_path, capsys):
    state = hara_state(18) | {"conv1.weight": torch.randn(64, 3, 7, 7, 7)}
    output = tmp_path / "r3d18.safetensors"
    convert(checkpoint({f"module.{k}": v for k, v in state.items()}, tmp_path), output)
    assert "--base resnet3d-18" in capsys.readouterr().out
    loaded = started(18, 4, output).network.trunk.cpu().state_dict()
    assert torch.equal(loaded["conv1.weight"], state.pop("conv1.weight").sum(1, keepdim=True))
    assert all(torch.equal(loaded[k], v) for k, v in state.items() if not k.startswith("fc."))
    with pytest.raises(ChestrankError, match=r"they lack layer1\.0\.bn3"):
        technique_named("resnet3d-50").check_weights(output)
    with pytest.raises(ChestrankError, match="exists already"):
        convert(tmp_path / "r3d.pth", output)


@pytest.mark.parametrize("depth", [34, 50])
def test_the_depth_is_read_from_the_checkpoint(depth, tmp_path):
    assert convert_checkpoint(checkpoint(hara_state(depth), tmp_path), tmp_path / "out") == depth
    with pytest.raises(ChestrankError, match="they also hold layer1"):
        technique_named("resnet3d-18").check_weights(tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer3.0.downsample.1.running_var": None}, "lack layer3.0.downsample.1.running_var"),
        ({"conv1.weight": torch.zeros(64, 3, 3, 7, 7)}, r"conv1.weight has shape \(64, 3, 3"),
        ({"bn1.bias": torch.full((64,), torch.nan)}, "damaged: bn1.bias"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(change, message, tmp_path):
    state = {k: v for k, v in (hara_state(18) | change).items() if v is not None}
    with pytest.raises(ChestrankError, match=message):
        convert_checkpoint(checkpoint(state, tmp_path), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("zipped", [False, True])
def test_views_of_one_storage_are_read_in_either_format(zipped, tmp_path):
    whole = torch.arange(24.0).reshape(2, 3, 4)
    state = {"part": whole[1, :, 1:].T, "whole": whole, "count": torch.tensor(7)}
    torch.testing.assert_close(_tensors(checkpoint(state, tmp_path, zipped)), state)


@pytest.mark.parametrize("zipped", [False, True])
def test_code_in_a_checkpoint_is_not_run(zipped, tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    with pytest.raises(ChestrankError, match="no code in it was run"):
        convert_checkpoint(checkpoint({"a": Toucher()}, tmp_path, zipped), tmp_path / "out")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("length", [0, 1, 18, 300, 5000, -1])
def test_a_download_cut_short_is_named(length, tmp_path):
    file = checkpoint(hara_state(18), tmp_path)
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(ChestrankError, match=r"r3d\.pth: It is not a whole"):
        convert_checkpoint(file, tmp_path / "out")


def test_a_file_of_other_weights_is_refused(tmp_path):
    save_file({"other": torch.zeros(1)}, file := tmp_path / "other.safetensors")
    with pytest.raises(ChestrankError, match=r"they lack features\.0\.bias and 19 more"):
        technique_named("bemd-3dcnn-small").check_weights(file)


def test_strides_are_haras_as_no_weights_can_tell():
    with torch.device("meta"):
        trunk = resnet(50, 4).trunk
        assert trunk(torch.empty(1, 64, 128, 160)).shape == (1, 2048, 4, 4, 5)
    assert trunk.conv1.stride == (1, 2, 2)
    assert trunk.layer2[0].conv2.stride == (2, 2, 2)


@pytest.mark.parametrize(("depth", "centred"), [(7, False), (3, True), (2, True)])
def test_an_inflated_kernel_sees_a_stack_of_equal_images_as_one(depth, centred):
    kernel, image = torch.randn(4, 2, 3, 3), torch.randn(2, 6, 5)
    stack = image[:, None].expand(-1, depth, -1, -1)
    solid = functional.conv3d(stack, inflate(kernel, depth, centred=centred))
    torch.testing.assert_close(solid[:, 0], functional.conv2d(image, kernel))
