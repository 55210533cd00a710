"""The five quick techniques as a researcher's script, with nothing of chestrank's.

Images are decoded once and networks loaded once. Features are computed anew in each fold.

Usage: python suite_peer.py LABELS_CSV SPLITS_JSON CALLS_JSON
"""

import copy
import csv
import json
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pywt
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from skimage.measure import moments_central, moments_hu, moments_normalized
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from torch import nn
from torch.nn.functional import cross_entropy

Array = NDArray[Any]
Cases = tuple[Array, Array]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
LAYOUT = torch.contiguous_format if DEVICE == "cuda" else torch.channels_last  # the faster on each
BACKBONES = {
    "resnet18": "resnet18.a1_in1k",
    "densenet121": "densenet121.ra_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
}


def load(file: Path) -> Array:
    image = np.asarray(Image.open(file).convert("F").resize((224, 224), Image.Resampling.BILINEAR))
    low, high = np.percentile(image, (0.5, 99.5))
    return np.asarray(np.rint(((image - low) * (255 / (high - low))).clip(0, 255)), np.uint8)


def wavelets(films: Array) -> Array:
    rows = []
    for film in films:
        small = np.asarray(Image.fromarray(film).resize((128, 128))) / 255
        low, details = pywt.dwt2(small, "haar")
        bands = np.stack([low, *details]).reshape(4, -1)
        hu = np.arcsinh(moments_hu(moments_normalized(moments_central(low + 1e-9))) / 1e-15)
        rows.append(np.concatenate([bands.mean(1), bands.var(1), (bands**2).sum(1), hu]))
    return np.array(rows)


@torch.inference_mode()
def pooled(network: Any, films: Array) -> Array:
    mean, spread = (255 * np.mean(network.pretrained_cfg[key]) for key in ("mean", "std"))
    images = (torch.tensor(films, device=DEVICE)[:, None] - mean) / spread
    batches = images.split(64 if DEVICE == "cuda" else 8)  # the fastest on the CPUs tried
    maps = (network.forward_features(b.to(memory_format=LAYOUT)) for b in batches)
    return torch.cat([each.mean((2, 3)) for each in maps]).cpu().numpy()


def search(
    fit: Callable[..., Any], grid: dict[str, list[Any]], train: Cases, held: Cases, test: Array
) -> Array:
    scaler = StandardScaler().fit(train[0])
    fitted = cache(partial(fit, scaler.transform(train[0]), train[1]))
    best, checked = {name: values[0] for name, values in grid.items()}, scaler.transform(held[0])
    for name, values in grid.items():
        trials = (best | {name: value} for value in values)
        best = max(trials, key=lambda settings: fitted(**settings).score(checked, held[1]))
    return np.asarray(fitted(**best).predict(scaler.transform(test)))


def svm(x: Array, y: Array, **settings: Any) -> Any:
    return SVC(max_iter=100 * len(x), class_weight="balanced", **settings).fit(x, y)


def ann(x: Array, y: Array, **settings: Any) -> Any:
    network = MLPClassifier(alpha=0.1, max_iter=300, random_state=0, **settings)
    return network.fit(x, y, sample_weight=compute_sample_weight("balanced", y))


def head(train: Cases, held: Cases, test: Array) -> Array:
    mean, spread = train[0].mean(0), train[0].std(0) + 0.1 * train[0].std(0).mean() + 1e-6
    x, x_held, x_test = (torch.tensor((each - mean) / spread) for each in (train[0], held[0], test))
    y, y_held = torch.tensor(train[1]), torch.tensor(held[1])
    torch.manual_seed(0)
    layers = nn.Linear(x.shape[1], 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, len(y.unique()))
    network = nn.Sequential(*layers)
    optimiser = torch.optim.Adam(network.parameters(), 0.003, fused=True)
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, patience=2)
    best, least, best_epoch = network, float("inf"), 0
    for epoch in range(60):
        torch.manual_seed(epoch)  # as chestrank does, so that the two can be compared closely
        drawn = torch.multinomial(1 / y.bincount()[y].double(), -(-len(y) // 32) * 32, True)
        network.train()
        for rows in drawn.split(32):
            optimiser.zero_grad()
            cross_entropy(network(x[rows]), y[rows]).backward()
            optimiser.step()
        plateau.step(loss := cross_entropy(network.eval()(x_held), y_held).item())
        if loss < least:
            best, least, best_epoch = copy.deepcopy(network), loss, epoch
        if epoch - best_epoch >= 8:
            break
    return np.asarray(best(x_test).argmax(1))


def main(table: Path, splits: Path, calls_file: Path) -> None:
    warnings.simplefilter("ignore")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    films = np.array([load(table.parent / row["image"]) for row in rows])
    labels, y = np.unique([row["label"] for row in rows], return_inverse=True)
    svm_grid: dict[str, list[Any]] = {
        "kernel": ["rbf", "linear", "poly", "sigmoid"],
        "C": [10, 0.1, 1, 100, 1000],
        "gamma": [0.1, 1, 0.01, 0.001, 0.0001],
    }
    ann_grid = {"hidden_layer_sizes": [(16,), (64,), (64, 32), (128, 64)]}
    techniques: dict[str, tuple[Callable[[Array], Array], Callable[..., Array]]] = {
        "dwt-hu-svm": (wavelets, partial(search, svm, svm_grid)),
        "dwt-hu-ann": (wavelets, partial(search, ann, ann_grid)),
    }
    for name, backbone in BACKBONES.items():
        network = timm.create_model(backbone, pretrained=True, in_chans=1).eval()
        network.to(DEVICE, memory_format=LAYOUT)  # type: ignore[call-overload]
        techniques[name] = partial(pooled, network), head

    calls = {name: np.empty_like(y) for name in techniques}
    for split in np.array(json.loads(splits.read_bytes())):
        train, held, test = (split == part for part in ("train", "validation", "test"))
        for name, (describe, learn) in techniques.items():
            x = describe(films)
            calls[name][test] = learn((x[train], y[train]), (x[held], y[held]), x[test])
    calls_file.write_text(json.dumps({name: labels[own].tolist() for name, own in calls.items()}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
