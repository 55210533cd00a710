"""Prediction and Grad-CAM by a kept 3D ResNet-50, on a CT of 128 × 128 × 64."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from scipy import ndimage
from torch import Tensor, nn

from benchmarks.explaining import LABELS, Answer, Peer, captum, keep, race_to_explain
from benchmarks.monai_peer import GradCAM
from benchmarks.race import DATA, Result
from core.imaging.intake import read_scan
from core.imaging.scan import Scan
from models.catalogue import technique_named
from models.form import Input
from models.volumes.classifier import VolumeClassifier, started

TARGET = 2.0
_LAYER = "trunk.layer3"  # the one that the product explains
# The product moves its maps to the middle of each cell's eight slices. Peers are not timed on that.
_CENTRED = partial(ndimage.shift, shift=(-3.5, 0, 0), order=1, mode="nearest")


def _monai(network: nn.Module) -> Peer:
    """A hook takes the logits from its one pass. Its default scaling would invert the map."""
    logits: list[Tensor] = []
    network.register_forward_hook(lambda _network, _given, answer: logits.append(answer[0]))
    whole = nn.Sequential(nn.Flatten(1, 2), network)
    cam = GradCAM(whole, f"1.{_LAYER}", postprocessing=lambda maps: maps)

    def explain(volumes: Tensor) -> Answer:
        maps = cam(volumes[:, None])
        return logits.pop(), maps[0, 0].detach().cpu()

    return explain


def _resnet() -> VolumeClassifier:
    """Inflated ImageNet weights under an untrained head, which takes as long as a trained one."""
    torch.manual_seed(0)
    return started(50, len(LABELS), None)


def run() -> Result:
    form = technique_named("resnet3d-50").form
    volume = form.prepare(read_scan(DATA / "ct" / "series" / "normal_normal001.zip"))
    # A copy each, since MONAI leaves its hooks on.
    one, other = _resnet(), _resnet()
    peers = {
        "predict, then Captum": captum(one.network, one.network.get_submodule(_LAYER)),
        "MONAI": _monai(other.network),
    }
    with TemporaryDirectory() as folder:
        model = keep(one, Input.CT_VOLUME, form, Path(folder))
    scan = Scan(volume.astype("float32"))
    return race_to_explain(model, scan, peers, rounds=5, aligned=_CENTRED)
