"""What the rows that explain share: a kept model, its peers, and how their answers are compared.

Ours is the call that the reading room makes, which draws every class's map. A peer draws the
likeliest class's alone. It is given the very same network, in the faster memory layout. Both start
from the prepared scan, since other rows time its preparation.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from captum.attr import LayerAttribution, LayerGradCam
from torch import Tensor, nn

from benchmarks.race import Result, race
from core.evaluation.task import Task, TaskKind
from core.imaging.scan import Scan
from models.card import ModelCard
from models.form import Form, Input
from models.kept import KeptModel
from models.neural import NeuralClassifier
from models.opinion import shares_of_peak
from models.reading import Reading
from models.rule import Rule
from models.trained import Trained

TOLERANCE = 1e-3
LABELS = ("a", "b", "c", "d")
Answer = tuple[Tensor, Tensor]  # the logits, and the likeliest class's map at the image's size
Peer = Callable[[Tensor], Answer]


class _Prepared(Form):
    def prepare(self, scan: Scan) -> np.ndarray:
        return scan.pixels_zyx.reshape(self.shape)


def keep(classifier: NeuralClassifier, reads: Input, form: Form, folder: Path) -> KeptModel:
    """Saves the model, and loads it as the reading room does."""
    rule = Rule(Task(TaskKind.MULTI_CLASS, LABELS), LABELS)
    Trained(reads, form, False, classifier, rule).save(folder)
    kept = KeptModel(ModelCard(folder, "", "", {}, ""))
    kept.model = replace(kept.model, form=_Prepared(form.shape))
    return kept


def enlarged(maps: Tensor, images: Tensor) -> Tensor:
    mode = "bicubic" if images.ndim == 3 else "trilinear"
    large: Tensor = LayerAttribution.interpolate(maps.detach(), tuple(images.shape[1:]), mode)
    return large[0, 0].relu().cpu()


def captum(network: nn.Module, layer: nn.Module) -> Peer:
    cam = LayerGradCam(network, layer)

    def predict_then_explain(images: Tensor) -> Answer:
        with torch.inference_mode():
            (logits,) = network(images)
        maps = cam.attribute(images, int(logits.argmax()), relu_attributions=True)
        return logits, enlarged(maps, images)

    return predict_then_explain


def race_to_explain(
    model: KeptModel,
    scan: Scan,
    peers: Mapping[str, Peer],
    *,
    rounds: int,
    aligned: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> Result:
    """The difference is the largest in a probability or in a map as a share of its peak.

    Our maps are stored in 8 bits, so half a level of rounding is not counted.
    """
    classifier = model.model.classifier
    assert isinstance(classifier, NeuralClassifier)

    def from_the_scan(peer: Peer) -> Callable[[], Reading | Answer]:
        prepare, device = model.model.form.prepare, classifier.device
        return lambda: peer(torch.tensor(prepare(scan)[None], device=device).float())

    def difference(ours: Reading | Answer, theirs: Reading | Answer) -> float:
        assert isinstance(ours, Reading) and ours.heat and not isinstance(theirs, Reading)
        probabilities = theirs[0].detach().softmax(0).cpu().numpy()
        (heat,) = shares_of_peak(aligned(theirs[1].numpy())[None])
        if not heat.any():
            raise SystemExit("The map is empty, so agreeing on it would prove nothing.")
        in_map = abs(ours.heat.maps_czyx[probabilities.argmax()] / 255 - heat).max() - 0.5 / 255
        return float(max(abs(probabilities - [*ours.scores.values()]).max(), in_map))

    return race(
        lambda: model.read(scan, [0]),
        {name: from_the_scan(peer) for name, peer in peers.items()},
        difference=difference,
        tolerance=TOLERANCE,
        rounds=rounds,
    )
