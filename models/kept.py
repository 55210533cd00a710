"""A model from a benchmark, reading a scan by the very steps that it was tested with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.evaluation.task import TaskKind
from core.imaging.scan import Scan
from models.card import ModelCard
from models.classifier import Matrix
from models.ct.slices import sampled_levels
from models.explain.maps import CAMS, explain
from models.explain.methods import Method
from models.images import HeldImages
from models.opinion import as_heat, shares_of_peak
from models.reading import UNSURE, Heat, Reading
from models.tally import sure_calls
from models.trained import load_trained


class KeptModel:
    def __init__(self, card: ModelCard) -> None:
        self.name, self.model = card.name, load_trained(card.folder)
        self.rule, self.task = self.model.rule, self.model.rule.task

    def _goes_by_slice(self, scan: Scan) -> bool:
        return scan.is_volume and not self.model.form.is_volume

    def _seen(self, scan: Scan) -> NDArray[Any]:
        prepared = HeldImages(self.model.form.prepare(scan)[None])
        return np.asarray(self.model.seen(prepared)[:][0])

    def _look(self, scan: Scan, method: Method | None) -> tuple[Matrix, Matrix | None]:
        """Scores, and a map for each label if the method applies. One pass gives both."""
        seen, classifier = self._seen(scan), self.model.classifier
        if method in CAMS and (evidence := classifier.evidence(seen, CAMS[method])):
            logits = evidence.logits[None]
            return self.rule.scores(logits)[0], self._by_label(logits, evidence.maps)
        scores = self.rule.scores(classifier.logits(HeldImages(seen[None])))[0]
        if method is None or method in CAMS:
            return scores, None
        return scores, explain(classifier, seen, method, self.rule.scores, seed=0)

    def _by_label(self, logits: Matrix, maps: Matrix) -> Matrix:
        """From the taught labels to the task's. An inner node's comes from all below it."""
        if self.task.kind is TaskKind.HIERARCHICAL:
            shares = self.task.ancestry()[self.rule.columns] * self.rule.probabilities(logits).T
            return np.asarray(np.einsum("tl,t...->l...", shares.astype(maps.dtype), maps))
        if self.rule.taught == self.task.labels:
            return maps
        by_label = np.zeros((len(self.task.labels), *maps.shape[1:]), maps.dtype)
        by_label[self.rule.columns] = maps
        return by_label

    def read(self, scan: Scan, chest_slabs: Sequence[int], *, heat: bool = True) -> Reading:
        """Without `heat` it gives the scores alone, and offers no method."""
        method = Method.GRAD_CAM if heat else None
        if self._goes_by_slice(scan):
            reading = self._read_slices(scan, chest_slabs, method)
        else:
            reading = self._read_whole(scan, method)
        cams = tuple(CAMS) if reading.heat else ()
        blanking = (Method.OCCLUSION, Method.LIME, Method.SHAP)
        # Blanking a whole volume part by part takes minutes, so it is only a last resort.
        methods = (cams or blanking[:1]) if self.model.form.is_volume else cams + blanking
        return replace(reading, methods=methods) if heat else reading

    def _read_whole(self, scan: Scan, method: Method | None) -> Reading:
        row, maps = self._look(scan, method)
        scores, labels = row[None], self.task.labels
        (call,) = self.task.decode(sure_calls(self.task, scores, self.rule.calls(scores)))
        heat = Heat(method, labels, as_heat(maps)) if method and maps is not None else None
        by_label = dict(zip(labels, row.tolist(), strict=True))
        return Reading(self.name, by_label, call or None, None if call else UNSURE, heat=heat)

    def _read_slices(self, scan: Scan, slabs: Sequence[int], method: Method | None) -> Reading:
        levels = np.take(sampled_levels(len(scan.pixels_zyx)), slabs).tolist()
        scores, heat = self._look_at_slices(scan, slabs, method)
        curves = {}
        for label, column in zip(self.task.labels, scores.T.tolist(), strict=True):
            by_level = dict(zip(levels, column, strict=True))
            curves[label] = [by_level.get(level) for level in range(len(scan.pixels_zyx))]
        return Reading(
            self.name,
            dict(zip(self.task.labels, scores.mean(0).tolist(), strict=True)),
            reason="The model was tested on single slices, and has no threshold for a study. "
            f"Its scores are the mean over {len(levels)} slices through the lungs.",
            curves=curves,
            heat=heat,
        )

    def _look_at_slices(
        self, scan: Scan, slabs: Sequence[int], method: Method | None
    ) -> tuple[Matrix, Heat | None]:
        """Each slice is as hot as its score."""
        levels, labels = sampled_levels(len(scan.pixels_zyx)), self.task.labels
        scores = np.empty((len(slabs), len(labels)))
        heat = np.zeros((len(labels), len(levels), *self.model.form.shape), np.uint8)
        for row, slab in zip(scores, slabs, strict=True):
            row[:], maps = self._look(_slice_of(scan, levels[slab]), method)
            if maps is None:
                method = None
            else:
                heat[:, slab] = as_heat(maps)[:, 0]
        if method is None:
            return scores, None
        for shares, slab in zip(shares_of_peak(scores.T).T, slabs, strict=True):
            heat[:, slab] = np.rint(heat[:, slab] * shares[:, None, None])
        return scores, Heat(method, labels, heat)

    def explain(self, scan: Scan, reading: Reading, method: Method) -> Heat | None:
        """None if the method needs gradients and the model has none."""
        if not self._goes_by_slice(scan):
            return self._read_whole(scan, method).heat
        levels = sampled_levels(len(scan.pixels_zyx))
        scores_cz = np.array([reading.curves[x] for x in self.task.labels], float)[:, levels]
        slabs = np.flatnonzero(~np.isnan(scores_cz[0]))
        if method not in CAMS:  # blanking is slow, so it does each label's peak
            slabs = np.unique(np.nanargmax(scores_cz, 1))
        return self._look_at_slices(scan, slabs.tolist(), method)[1]


def _slice_of(scan: Scan, level: int) -> Scan:
    return replace(scan, pixels_zyx=scan.pixels_zyx[level : level + 1])
