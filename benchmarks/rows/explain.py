"""Prediction and Grad-CAM by a kept DenseNet-121, on a film of 224 × 224."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from pytorch_grad_cam import GradCAM
from torch import Tensor, nn

from benchmarks.explaining import LABELS, Answer, Peer, captum, enlarged, keep, race_to_explain
from benchmarks.race import DATA, Result
from core.imaging.intake import read_scan
from core.imaging.scan import Scan
from models.backbone import Trunk, pretrained_features
from models.form import FILM, Input
from models.transfer import TransferClassifier

TARGET = 4.0
_BACKBONE = "densenet121.ra_in1k"


def _pytorch_grad_cam(network: nn.Module, layer: nn.Module) -> Peer:
    """Its one pass gives the logits too. The map is taken before it subtracts the minimum."""
    cam = GradCAM(network, [layer])

    def explain(images: Tensor) -> Answer:
        cam(images[:, None], targets=None)
        seen = cam.activations_and_grads
        features, gradients = seen.activations[0].numpy(), seen.gradients[0].numpy()
        maps = torch.tensor(cam.get_cam_image(images, layer, None, features, gradients))
        return cam.outputs[0], enlarged(maps[None].relu(), images)

    return explain


def _densenet() -> TransferClassifier:
    """ImageNet's weights under an untrained head, which takes as long as a trained one."""
    trunk = Trunk(_BACKBONE, pretrained_features(_BACKBONE))
    torch.manual_seed(0)
    return TransferClassifier(_BACKBONE, len(LABELS), trunk)


def run() -> Result:
    film = FILM.prepare(read_scan(DATA / "xray" / "fullres" / "images" / "e00.jpg"))
    # A copy each, since pytorch-grad-cam leaves its hooks on.
    one, other = _densenet().network, _densenet().network
    with_channel = nn.Sequential(nn.Flatten(1, 2), other)
    peers = {
        "predict, then Captum": captum(one, one.trunk),
        "pytorch-grad-cam": _pytorch_grad_cam(with_channel, other.trunk),
    }
    with TemporaryDirectory() as folder:
        model = keep(_densenet(), Input.XRAY, FILM, Path(folder))
    return race_to_explain(model, Scan(film[None]), peers, rounds=15)
