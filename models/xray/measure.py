"""Measures the saved X-ray model on films it never saw, and writes its card and figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from models.card import ModelCard, count_calls, hash_weights
from models.network import in_batches, unit_range
from models.xray.model import BACKBONE, LABELS, XrayModel
from models.xray.pool import Pool

_CAVEAT = (
    "Its COVID-19 films came from other sources than most of the rest, so expect worse at your "
    "hospital, and above all false calls of COVID-19. Non-commercial use only."
)


def _table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _dice(model: XrayModel, pool: Pool) -> tuple[int, float]:
    unseen = np.isin(pool.partition, ("test", "outside"))
    films, truth = pool.films[pool.has_mask & unseen], pool.lung_masks[unseen[pool.has_mask]] > 127
    lungs = in_batches(lambda x: model.finder(unit_range(x))[0], films, model.device)
    found = lungs[:, 0].cpu().numpy() > 0
    dice = 2 * (found & truth).sum((1, 2)) / (found.sum((1, 2)) + truth.sum((1, 2)))
    return len(dice), float(dice.mean())


def write_figures(model: XrayModel, pool: Pool, folder: Path) -> None:
    scores = in_batches(model, pool.films, model.device).softmax(1).cpu().numpy()
    accepted = in_batches(lambda x: model.find_chest(unit_range(x))[1], pool.films, model.device)
    scored = accepted.cpu().numpy()
    truth = (pool.label[:, None] == LABELS).astype(float)
    test, outside = pool.partition == "test", pool.partition == "outside"
    answered = scores * scored[:, None]

    card = ModelCard(
        folder=folder,
        title="Chest X-ray, four classes",
        family="xray",
        backbone=BACKBONE,
        labels=LABELS,
        weights_hash=hash_weights(folder),
        tested_on="films of unseen patients from its training sources",
        confusion=count_calls(truth[test], answered[test]),
        caveat=_CAVEAT,
    )
    card.save()

    by_source = [
        (source, label, int(sum(row)), *row)
        for source in np.unique(pool.source)
        for chosen in [(test | outside) & (pool.source == source)]
        for label, row in zip(LABELS, count_calls(truth[chosen], answered[chosen]), strict=True)
        if sum(row)
    ]
    aucs = roc_auc_score(truth[test], scores[test], average=None)
    outside_auc = roc_auc_score(truth[outside, 0], scores[outside, 0])
    top, right = scores[test].max(1), scores[test].argmax(1) == truth[test].argmax(1)
    calibration_error = np.abs(np.bincount((top * 10).astype(int), top - right)).sum() / len(top)
    outlined, dice = _dice(model, pool)
    measures = [
        ("Accuracy with a call forced on every test film", f"{right.mean():.1%}"),
        *((f"ROC AUC, {label}", f"{auc:.3f}") for label, auc in zip(LABELS, aucs, strict=True)),
        ("Expected calibration error, ten bins", f"{calibration_error:.3f}"),
        ("ROC AUC, COVID-19, outside hospital", f"{outside_auc:.3f}"),
        ("Test films taken for chest films", f"{scored[test].sum()} of {test.sum()}"),
        ("Outside films taken for chest films", f"{scored[outside].sum()} of {outside.sum()}"),
        (f"Dice of the lung outline, {outlined} unseen films", f"{dice:.3f}"),
    ]
    partitions = ("train", "validation", "test", "outside")
    sizes = [(name, *truth[pool.partition == name].sum(0).astype(int)) for name in partitions]
    sections = (
        "### Measured figures",
        card.figures,
        _table(("Measure", "Value"), measures),
        "Calls on the test and outside films:",
        _table(("Source", "Truth", "Films", *LABELS, "No call"), by_source),
        "Films in each partition:",
        _table(("Partition", *LABELS), sizes),
    )
    (folder / "figures.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
