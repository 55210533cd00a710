"""The shipped CT model: crop each slice to its lungs, score it, and sum up the study."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from core.imaging.scan import Scan
from models.card import WEIGHTS_FILE
from models.ct.crop import Crop, crops_of
from models.ct.lungs import GRID, Grey
from models.ct.network import CHANNELS, SliceNetwork, pooled
from models.ct.slices import covers_chest, sampled_levels
from models.ct.verdict import LABELS, Scale, study_logit
from models.network import in_batches, placed, unit_range
from models.opinion import Opinion, as_heat

FOLDS = 4
_LAYOUT_CELLS = 3
_FEWEST_SLICES_IN_A_STUDY = 5
_MOST_SHARE_UNSEEN = 0.25  # of the slices through the lungs
_NO_CHEST = Opinion({}, np.zeros((len(LABELS), 1, 1, 1), np.uint8), is_chest=False)


class CtModel(nn.Module):
    """One network for each fold of the training patients, so that every fold can validate."""

    scales: Tensor

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.networks = [SliceNetwork(pretrained=pretrained) for _ in range(FOLDS)]
        self.folds = nn.ModuleList(self.networks)
        self.second_look = nn.Linear(CHANNELS * _LAYOUT_CELLS**2, 1)
        self.register_buffer("scales", torch.zeros(2, 3))  # of one slice, then of a study

    @property
    def device(self) -> torch.device:
        return self.scales.device

    def scale_for(self, slices: int) -> Scale:
        return Scale(*self.scales[int(slices >= _FEWEST_SLICES_IN_A_STUDY)].tolist())

    def layout(self, images: Tensor) -> Tensor:
        """What lies where, which tells an axial cut through the lungs from a lookalike."""
        features = self.networks[0].features(images)
        return functional.adaptive_avg_pool2d(features, _LAYOUT_CELLS).flatten(1)

    def forward(self, pictures_nyx: Tensor) -> Tensor:
        """Each network's evidence for COVID-19 at each place, a network a channel."""
        return torch.cat([each.on_pictures(pictures_nyx) for each in self.networks], 1)

    def chest_crops(self, scan: Scan) -> dict[int, Crop]:
        """As `crops_of`, but empty unless the scan is an axial chest CT."""

        def look(pictures_nyx: Tensor) -> Tensor:
            logits: Tensor = self.second_look(self.layout(unit_range(pictures_nyx)))
            return logits

        crops = crops_of(scan)
        if not covers_chest(scan, len(crops)):
            return {}
        return crops if in_batches(look, _pictures(crops), self.device).median() > 0 else {}

    def read(self, scan: Scan) -> Opinion:
        if not (crops := self.chest_crops(scan)):
            return _NO_CHEST
        evidence = in_batches(self, _pictures(crops), self.device).cpu()
        logits = pooled(evidence).mean(1).numpy()

        levels = sampled_levels(len(scan.pixels_zyx))
        by_level = {levels[slab]: logit for slab, logit in zip(crops, logits, strict=True)}
        one_slice, scale = self.scale_for(1), self.scale_for(len(crops))
        probability = scale.probability(study_logit(logits))
        calls = scale.calls(probability)
        reason = f"The model is unsure: neither class reaches {scale.least_for_a_call:.0%}."
        if unseen := _what_was_unseen(crops):
            calls, reason = (), unseen
        return Opinion(
            scores=dict(zip(LABELS, (probability, 1 - probability), strict=True)),
            heat_czyx=_heat(crops, evidence.mean(1), len(levels)),
            curve=tuple(
                one_slice.probability(by_level[level]) if level in by_level else None
                for level in range(len(scan.pixels_zyx))
            ),
            calls=calls,
            reason=None if calls else reason,
        )


def _what_was_unseen(crops: dict[int, Crop]) -> str | None:
    """The worst disease may lie just where no lung was found, so the rest cannot stand for it."""
    slabs = max(crops) - min(crops) + 1
    skipped, one_sided = slabs - len(crops), sum(crop.is_mirrored for crop in crops.values())
    if skipped + one_sided <= _MOST_SHARE_UNSEEN * slabs:
        return None
    if one_sided > skipped:
        return "Only one lung was found to hold air, so the scores speak for that lung alone."
    return "The lungs could not be outlined on many slices, so the scores speak for the rest alone."


def _pictures(crops: dict[int, Crop]) -> Grey:
    return np.array([crop.picture_yx for crop in crops.values()])


def _heat(crops: dict[int, Crop], evidence_nyx: Tensor, slabs: int) -> Grey:
    """The evidence is linear in the last features, so it is their Grad-CAM with no backward pass.

    All slices share one scale, so that a clear slice stays cool beside a diseased one.
    """
    heat = np.zeros((len(LABELS), slabs, GRID, GRID), np.float32)
    for (slab, crop), evidence in zip(crops.items(), evidence_nyx.numpy(), strict=True):
        laid = crop.paste_back(evidence)
        heat[:, slab] = np.maximum((laid, -laid), 0)
    return as_heat(heat)


def load(folder: Path, device: torch.device | None = None) -> CtModel:
    model = CtModel()
    model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return placed(model, device)
