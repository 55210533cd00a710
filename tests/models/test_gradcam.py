import numpy as np
import pytest
import torch
from captum.attr import LayerGradCam
from torch import nn

from core.assets import ASSETS
from core.imaging.intake import read_scans
from core.imaging.scan import Scan
from models.film import prepare_film
from models.gradcam import grad_cam, grad_cam_plus_plus
from models.network import unit_range
from models.opinion import as_heat
from models.xray.field import bounding_view, cut_out, paste_back
from models.xray.model import load
from services.overlay import heat_on_scan
from services.uploads import sample_upload


def captum_maps(trunk, head, image, classes):
    def forward(images):
        return head(trunk(images).clone())

    cam = LayerGradCam(forward, trunk)
    maps = [cam.attribute(image[None], target, relu_attributions=True) for target in range(classes)]
    return torch.cat(maps)[:, 0].detach()


def test_captum_agrees_on_the_shipped_model_and_a_real_film():
    model = load(ASSETS / "models" / "chest-xray", torch.device("cpu"))
    film = prepare_film(read_scans([sample_upload()]).found[0].scan.pixels_zyx[0])
    image = unit_range(torch.tensor(film[None]))
    field, _ = model.find_chest(image)
    inputs = cut_out(image, field, bounding_view(field))[0]
    logits, maps = grad_cam(model.trunk, model.classify, inputs)
    reference = captum_maps(model.trunk, model.classify, inputs, 4)
    assert reference.max() > 0
    torch.testing.assert_close(maps / reference.max(), reference / reference.max())
    torch.testing.assert_close(logits, model(torch.tensor(film[None]))[0, :-1])


@pytest.mark.parametrize(
    ("convolution", "pool", "shape"),
    [(nn.Conv2d, nn.AdaptiveAvgPool2d, (9, 14)), (nn.Conv3d, nn.AdaptiveAvgPool3d, (5, 9, 14))],
)
def test_captum_agrees_in_two_and_three_axes_with_in_place_relu(convolution, pool, shape):
    torch.manual_seed(0)
    trunk = nn.Sequential(convolution(1, 6, 3), nn.ReLU(inplace=True), convolution(6, 6, 1))
    head = nn.Sequential(nn.ReLU(inplace=True), pool(1), nn.Flatten(), nn.Linear(6, 3))
    image = torch.randn(1, *shape)
    _, maps = grad_cam(trunk, head, image)
    assert not any(layer._forward_hooks or layer._backward_hooks for layer in trunk.modules())
    assert maps.max() > 0
    torch.testing.assert_close(maps, captum_maps(trunk, head, image, 3))


@pytest.mark.parametrize("shape", [(5, 7), (3, 5, 7)])
def test_grad_cam_plus_plus_follows_the_papers_derivatives(shape):
    """They are those of exp(logit), which a linear head gives exactly."""
    torch.manual_seed(0)
    features = torch.rand(4, *shape, dtype=torch.double)
    head = nn.Sequential(nn.Flatten(), nn.Linear(features.numel(), 3)).double()
    logits, maps = grad_cam_plus_plus(nn.Identity(), head, features)
    for logit, slopes, found in zip(logits, head[1].weight.detach(), maps, strict=True):
        first, second, third = (logit.exp() * slopes.view(4, -1) ** n for n in (1, 2, 3))
        alpha = second / (2 * second + features.view(4, -1).sum(1, keepdim=True) * third)
        expected = torch.tensordot((alpha * first.relu()).sum(1), features, dims=1)
        torch.testing.assert_close(found, expected / logit.exp())


@pytest.mark.parametrize(("row", "column"), [(150, 620), (420, 330)])
def test_a_planted_marker_is_found_through_squeeze_crop_and_back(row, column):
    """A small network learns to spot a bright square on synthetic noise."""
    torch.manual_seed(0)
    trunk = nn.Sequential(nn.AvgPool2d(8), nn.Conv2d(1, 8, 3, padding=1), nn.ReLU())
    head = nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(8, 2))
    optimiser = torch.optim.Adam([*trunk.parameters(), *head.parameters()], 0.03)
    for _ in range(60):
        images, classes = torch.randn(8, 1, 64, 64), torch.arange(8) % 2
        for image, (y, x) in zip(images[1::2], torch.randint(48, (4, 2)), strict=True):
            image[0, y : y + 12, x : x + 12] += 5
        optimiser.zero_grad()
        nn.functional.cross_entropy(head(trunk(images)), classes).backward()
        optimiser.step()

    pixels = np.random.default_rng(0).integers(900, 1100, (1, 600, 900)).astype(np.uint16)
    pixels[0, row - 15 : row + 15, column - 15 : column + 15] = 3000
    image = unit_range(torch.tensor(prepare_film(pixels[0])[None]))
    field = torch.zeros_like(image)
    field[..., 30:190, 60:210] = 1
    view = bounding_view(field)
    logits, maps = grad_cam(trunk, head, cut_out(image, field, view)[0])
    heat = heat_on_scan(Scan(pixels), as_heat(paste_back(maps, field, view).numpy())[1])[0]
    assert logits[1] > logits[0]
    assert np.unravel_index(heat.argmax(), heat.shape) == pytest.approx((row, column), abs=20)
    assert not heat[:70].any()


def test_a_map_without_positive_evidence_stays_empty():
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(1, 2, bias=False))
    head[2].weight.data = torch.tensor([[1.0], [-1.0]])
    _, maps = grad_cam(nn.Identity(), head, torch.rand(1, 8, 8))
    heat = as_heat(maps.numpy())
    assert (heat[0].max(), heat[1].max()) == (255, 0)
