"""Models from a benchmark in the reading room. All are trained on synthetic scans."""

import errno
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from cli.main import app
from core.errors import ChestrankError
from core.evaluation.task import TaskKind, build_task
from core.imaging.intake import read_scan, read_scans
from core.imaging.scan import Scan
from core.store.files import open_scan
from models import kept
from models.explain.methods import Method
from models.form import Form, Input
from models.kept import KeptModel
from models.neural import AveragePool, Network, NeuralClassifier
from models.reader import explain_with, read_with
from models.reading import Reading
from models.rule import Rule
from models.suitability import models_for
from models.trained import Trained
from models.xray.model import XrayModel
from services.model_shelf import check_free, list_models, model_named, shelve, unshelve
from services.overlay import heat_on_scan
from services.roles import Account, NotAllowedError, Role
from services.uploads import sample_upload
from services.wording import record_of, score_lines
from tests.models.shelf import train
from tests.models.synthetic import picture

TRAINED = {
    TaskKind.BINARY: "dwt-hu-ann",
    TaskKind.MULTI_CLASS: "mobilenetv3+lungs",
    TaskKind.MULTI_LABEL: "dwt-hu-svm",
    TaskKind.HIERARCHICAL: "mobilenetv3",
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return {
        kind: train(technique, kind, tmp_path_factory.mktemp("job"))
        for kind, technique in TRAINED.items()
    }


@pytest.fixture
def shelved(trained):
    return lambda kind: shelve(kind.value, trained[kind][0].save_in, trained[kind][1])


@pytest.fixture(scope="module")
def film():
    return read_scans([sample_upload()]).found[0].scan


@pytest.mark.parametrize("kind", list(TaskKind))
def test_a_kept_model_gives_the_scores_and_calls_of_its_benchmark(kind, trained, shelved):
    (job, record), card = trained[kind], shelved(kind)
    assert card.notice == model_named(kind.value).notice
    assert list(model_named(kind.value).findings) == record.findings
    model, calls = KeptModel(card), job.task.decode(record.calls)
    for case, row in enumerate(job.rows("test")[:4]):
        reading = model.read(Scan(picture(job.labels[row], row)[None]), [0])
        assert list(reading.scores.values()) == pytest.approx(record.scores[case], abs=1e-4)
        assert reading.call == calls[case]
    has_gradients = "mobilenet" in TRAINED[kind]
    assert reading.methods[0] is (Method.GRAD_CAM if has_gradients else Method.OCCLUSION)
    assert (reading.heat is not None) is has_gradients


def test_the_shipped_check_guards_a_kept_model_without_its_own_heat_map(shelved, film, monkeypatch):
    monkeypatch.delattr(XrayModel, "read")
    card = shelved(TaskKind.HIERARCHICAL)
    assert "does not look like one" in read_with(card, Scan(picture("disc", 0)[None])).reason
    reading = read_with(card, film)
    scores = reading.scores
    assert scores["shape"] == pytest.approx(scores["shape/bars"] + scores["shape/disc"])
    inner, *leaves = (reading.heat.of(x) > 5 for x in ("shape", "shape/bars", "shape/disc"))
    assert inner.any()
    assert (inner & ~np.any(leaves, 0)).mean() < 0.01


def test_a_tree_is_set_out_under_its_parents_and_may_stop_at_one(shelved):
    card = shelved(TaskKind.HIERARCHICAL)
    scores = {"plain": 0.4, "shape": 0.6, "shape/bars": 0.25, "shape/disc": 0.35}
    reading = Reading(card.name, scores, "shape")
    assert [(each.text, each.depth, each.called) for each in score_lines(card, reading)] == [
        ("shape 60%", 0, True),
        ("disc 35%", 1, False),
        ("bars 25%", 1, False),
        ("plain 40%", 0, False),
    ]
    assert record_of(card, reading, Input.XRAY)[0] == "The model cannot tell which kind."


def test_read_gives_findings_as_a_list_and_says_which_method_drew_the_overlay(
    shelved, film, tmp_path
):
    card = shelved(TaskKind.MULTI_LABEL)
    Image.fromarray(film.pixels_zyx[0, ::4, ::4].astype(np.uint16)).save(tmp_path / "film.png")
    command = ["read", str(tmp_path / "film.png"), "--model", card.name, "--explain", "grad-cam"]
    assert "--overlays" in str(CliRunner().invoke(app, command).exception)
    command += ["--overlays", str(tmp_path)]
    (reading,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["readings"]
    passing = zip(reading["scores"].items(), card.thresholds, strict=True)
    assert reading["call"] == [label for (label, score), least in passing if score > least]
    assert reading["method"] == "occlusion"
    assert "shows Occlusion, as Grad-CAM does not apply" in CliRunner().invoke(app, command).stdout


def test_a_model_is_whole_or_absent_and_only_the_admin_withdraws_it(trained, home, monkeypatch):
    job, record = trained[TaskKind.BINARY]
    shipped, copy = list_models(), shutil.copyfile

    def fill_the_disk(*paths):
        copy(*paths)
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", fill_the_disk)
        with pytest.raises(ChestrankError, match="disk is full"):
            shelve("ward", job.save_in, record)
    assert not [*home.glob("models/*"), *home.glob("scratch/*")]
    card = shelve("ward", job.save_in, record)
    assert [models_for(each, list_models())[-1].name for each in (Input.XRAY, Input.CT_SLICE)] == [
        "ward",
        "chest-ct",
    ]
    for name in ("ward", "chest-ct", "../ward", "Ward", ""):
        with pytest.raises(ChestrankError, match="name"):
            check_free(name)
    with pytest.raises(NotAllowedError):
        unshelve(Account(2, "", Role.RADIOLOGIST), card.name)
    with pytest.raises(ChestrankError, match="cannot be withdrawn"):
        unshelve(Account(1, "", Role.ADMIN), "chest-xray")
    unshelve(Account(1, "", Role.ADMIN), card.name)
    assert (list_models(), list((home / "models").iterdir())) == (shipped, [])
    with pytest.raises(ChestrankError, match="has been withdrawn"):  # for work that was waiting
        explain_with(card, Scan(picture("disc", 0)[None]), Reading(card.name), Method.OCCLUSION)
    with pytest.raises(ChestrankError, match="has been deleted"):
        open_scan("gone", {})


class Bright(nn.Module):
    """A trunk that answers to all that is brighter than a level."""

    def __init__(self, level):
        super().__init__()
        self.level = level

    def forward(self, prepared):
        return (prepared[:, None].float() > self.level).float()


def lesion_finder(monkeypatch, reads, form, level):
    """A card, whose model calls a lesion where it finds bright pixels."""
    output = nn.Linear(1, 2)
    output.load_state_dict({"weight": torch.tensor([[0.0], [100]]), "bias": torch.tensor([1.0, 0])})
    network = Network(Bright(level), nn.Sequential(AveragePool(), output))
    task = build_task(TaskKind.BINARY, ("clear", "lesion"), positive="lesion")
    model = Trained(reads, form, False, NeuralClassifier(network, 0), Rule(task, task.labels))
    monkeypatch.setattr(kept, "load_trained", lambda _: model)
    shipped = model_named("chest-ct")
    tallies = {reads: replace(shipped.tally_for(reads), task=task)}
    return replace(shipped, folder=shipped.folder / reads.name, tallies=tallies)


def centre_of(mask):
    return np.argwhere(mask).mean(0)


def test_a_volume_models_heat_falls_on_a_planted_lesion_along_all_three_axes(monkeypatch):
    volume = np.full((45, 70, 100), -900, np.int16)
    volume[28:38, 10:26, 55:79] = 200
    scan = Scan(volume, modality="CT", unit="HU")
    card = lesion_finder(monkeypatch, Input.CT_VOLUME, Form((16, 32, 40)), level=4)
    reading = KeptModel(card).read(scan, [0])
    assert (reading.call, reading.curves) == ("lesion", {})
    assert reading.methods == (Method.GRAD_CAM, Method.GRAD_CAM_PLUS_PLUS)
    hot = heat_on_scan(scan, reading.heat.of("lesion")) > 0.5
    assert centre_of(hot) == pytest.approx(centre_of(volume > 0), abs=1.5)
    assert "single image" in read_with(card, Scan(volume[:1], modality="CT")).reason


def test_a_slice_model_draws_a_curve_through_a_volume_and_makes_no_call(monkeypatch, data):
    scan = read_scan(data / "ct" / "series" / "normal_normal001.zip")
    volume = scan.pixels_zyx[:, ::4, ::4].clip(None, -100)
    volume[25, 60:76, 80:96] = 1000
    scan = Scan(volume, modality="CT", unit="HU")
    card = lesion_finder(monkeypatch, Input.CT_SLICE, Form((64, 64), as_displayed=True), level=240)
    reading = read_with(card, scan)
    curve = np.array(reading.curves["lesion"], float)
    assert (reading.call, "no threshold for a study" in reading.reason) == (None, True)
    assert (np.nanargmax(curve), np.isnan(curve[0]), len(curve)) == (25, True, 44)
    assert reading.scores["lesion"] == pytest.approx(np.nanmean(curve))
    alone = read_with(card, replace(scan, pixels_zyx=volume[25:26]))
    assert (alone.call, alone.scores["lesion"]) == ("lesion", curve[25])
    for method in (Method.GRAD_CAM, Method.OCCLUSION):
        heat = heat_on_scan(scan, explain_with(card, scan, reading, method).of("lesion"))
        assert heat.max((1, 2)).argmax() == 25
        assert heat[25, 68, 88] > 0.5
    assert not read_with(card, Scan(np.flip(volume).transpose(1, 0, 2), unit="HU")).scores
