import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from core.evaluation.task import TaskKind, build_task
from models.calibration import fit_temperature, fit_thresholds
from models.catalogue import all_techniques
from models.dwt_hu import dwt_hu_features
from models.film import prepare_film
from models.job import deepest_likely_node, run_job
from tests.conftest import ROOT
from tests.models.synthetic import LABELS, job_for, picture


@pytest.mark.parametrize(
    ("name", "kind"), [(each.name, kind) for each in all_techniques() for kind in each.tasks]
)
def test_every_technique_learns_every_kind_of_task(name, kind, tmp_path):
    job, done = job_for(name, kind, tmp_path), []
    outcome = run_job(job, done.append)
    truth = job.task.encode(LABELS[kind] * 2)
    assert sum(done) == len(job.labels)
    assert (outcome.calls == truth).all(1).mean() >= 0.75
    assert 0 <= outcome.scores.min() <= outcome.scores.max() <= 1
    assert outcome.scores[truth].mean() > outcome.scores[~truth].mean()
    assert outcome.figures["model_size"] > 0


@pytest.mark.parametrize("name", ["dwt-hu-svm", "dwt-hu-ann", "mobilenetv3"])
def test_a_model_depends_on_the_seed_and_training_data_but_not_on_test_labels(name, tmp_path):
    job = job_for(name, TaskKind.BINARY, tmp_path)
    swapped = replace(job, labels=(*job.labels[:-4], *job.labels[-4:][::-1]))
    first, second = run_job(job, lambda _: None), run_job(swapped, lambda _: None)
    assert first.model_hash == second.model_hash
    assert np.array_equal(first.scores, second.scores)


def test_the_web_app_and_the_catalogue_load_no_torch():
    check = "import app, sys; from models.catalogue import *; assert all_techniques(); "
    check += "assert not {'torch', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


def test_wavelet_statistics_of_a_flat_image():
    (features,) = dwt_hu_features(np.full((1, 224, 224), 51, np.uint8), lambda _: None)
    # Haar doubles a flat 0.2, over 64 × 64 coefficients, and leaves no detail.
    assert features[:12] == pytest.approx([0.4, 0, 0, 0, 0, 0, 0, 0, 0.16 * 64**2, 0, 0, 0])
    # The first Hu moment of a square of density d is 1/(6d).
    assert np.sinh(features[12]) * 1e-15 == pytest.approx(1 / (6 * 0.4), rel=1e-3)
    assert len(features) == 19


def test_bit_depth_and_offset_do_not_change_the_film():
    pixels = picture("bars|disc", 0, side=500)
    deep = pixels.astype(np.uint16) * 200 + 1000
    assert np.abs(prepare_film(pixels).astype(int) - prepare_film(deep)).max() <= 1


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3))
    drawn = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert fit_temperature(3 * logits, np.eye(3, dtype=bool)[drawn]) == pytest.approx(3, rel=0.05)


def test_thresholds_give_the_best_f_score():
    scores = np.array([[0.9, 0.3], [0.4, 0.2], [0.3, 0.1], [0.1, 0.1]])
    targets = np.array([[1, 0], [1, 0], [0, 0], [0, 0]], dtype=bool)
    assert fit_thresholds(scores, targets) == pytest.approx([0.35, 0.5])


def test_a_tree_call_stops_where_the_model_is_unsure():
    task = build_task(TaskKind.HIERARCHICAL, ["n", "p/b", "p/v"])
    leaves = np.array([[0.2, 0, 0.4, 0.4], [0.1, 0, 0.2, 0.7], [0.6, 0, 0.3, 0.1]])
    nodes = deepest_likely_node(leaves @ task.ancestry(), task)
    assert [task.labels[node] for node in nodes] == ["p", "p/v", "n"]
