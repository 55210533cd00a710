import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from core.errors import ChestrankError
from core.evaluation.task import TaskKind
from core.store.files import new_id, writing
from core.store.run_tables import JobRow
from models.catalogue import built_in_techniques
from models.form import Input
from services import own_techniques
from services.benchmarks import list_benchmarks, read_exported
from services.executors.local import LocalExecutor
from services.roles import NotAllowedError, Role
from services.runs import control, orders, records, steps
from services.runs.conduct import BusyError, CancelledError, Conductor, claimed
from services.runs.plan import Plan
from services.runs.records import JobRecord, Progress, RunRecord, State
from tests.cohorts.synthetic import clean_rows, selection, traces, write
from tests.conftest import ROOT
from tests.panels import account

SVM = ("--technique", "dwt-hu-svm")
BINARY = ("--task", "binary", "--positive", "ill")


@pytest.fixture
def cohort(tmp_path):
    return write(tmp_path / "ward", clean_rows())


@pytest.fixture
def in_this_process(monkeypatch):
    def at_once(_, *tasks):
        for task in tasks:
            try:
                task.future.set_result(task.work.call())
            except ChestrankError as error:
                task.future.set_exception(error)
        return [task.future for task in tasks]

    monkeypatch.setattr(LocalExecutor, "_queue", at_once)


def submitted(cohort, *techniques, **options):
    records.add_run(run_id := new_id(), Plan("ward", selection(cohort, **options), techniques))
    return run_id


def test_a_run_is_ranked_explained_kept_and_free_of_identifiers(chestrank, cohort, home, tmp_path):
    other = write(tmp_path / "elsewhere", clean_rows(24, first=200))
    result = chestrank.json(
        *("benchmark", cohort, *BINARY, *SVM, "--technique", "DWT-HU-ANN", "--technique", "cnn3d"),
        *("--folds", 3, "--test", other, "--keep", "ward", "--export", tmp_path / "out"),
        *("--explain", "occlusion", "--explained-cases", 2, "--epochs", 1),
    )
    assert {row["technique"] for row in result["ranking"]} == {"dwt-hu-svm", "dwt-hu-ann"}
    assert result["failures"] == {"cnn3d": "It reads CT volumes, and this cohort holds X-rays."}
    assert result["inside"]["explanations"]["dwt-hu-svm"]["occlusion"]["cases"] == 2
    for folder, expected in ("out", result["inside"]), ("out/outside", result):
        rescored = chestrank.json("score", tmp_path / folder / "predictions.csv", *BINARY)
        assert rescored["criteria"] == expected["criteria"]

    outside, inside = sorted(list_benchmarks()[:2], key=lambda each: -len(each.name))
    assert (inside.name, outside.name) == ("ward", "ward, tested on elsewhere")
    assert [len(each.predictions.cases) for each in (inside, outside)] == [80, 24]
    assert len(set(inside.predictions.group)) == 40
    assert "as they failed: cnn3d" in inside.about
    folds = result["tables"]["dwt-hu-svm"]["Folds"]
    right = sum(fold["Test cases"] * fold["Wholly right"] for fold in folds)
    assert right / 80 == pytest.approx(result["inside"]["criteria"]["dwt-hu-svm"]["accuracy"])
    assert not traces(home) + traces(tmp_path / "out")

    kept = sorted(folder.name for folder in (home / "models").iterdir())
    assert kept == ["ward-dwt-hu-ann", "ward-dwt-hu-svm"]
    assert "already" in chestrank.error("benchmark", cohort, *BINARY, *SVM, "--keep", "ward")


@pytest.mark.long
def test_the_fold_study_tries_each_k_of_the_paper(chestrank, cohort):
    result = chestrank("benchmark", cohort, *BINARY, *SVM, "--fold-study")
    search, study = result.stdout.split("Search, by validation accuracy")[1].split("k-fold study")
    assert all(kernel in search for kernel in ("rbf", "linear", "poly", "sigmoid"))
    rows = [line.split() for line in study.splitlines()]
    assert [row[0] for row in rows if len(row) == 3] == ["k", *map(str, range(2, 11))]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--technique", "vgg"), "no technique 'vgg'"),
        (("--v", "2"), "v"),
        (("--map", "ill"), "OLD=NEW"),
        (("--keep", "../x"), "small letters"),
        (("--split", "80/20"), "70/10/20"),
        (("--epochs", "0"), "1 to 1,000 epochs"),
        (("--label", "absent"), "which no case has"),
    ],
)
def test_a_mistake_is_named_before_any_training_and_leaves_no_run(
    chestrank, cohort, options, cause
):
    assert cause in chestrank.error("benchmark", cohort, *BINARY, *options)
    assert not records.run_titles()


def test_a_damaged_image_is_named_to_the_user_but_not_in_the_store(cohort, home):
    (cohort / "PLANTED-3.png").write_bytes(b"\x89PNG broken")
    run_id = submitted(cohort, "dwt-hu-svm")
    with pytest.raises(ChestrankError, match="row 5"):
        Conductor(run_id).conduct()
    assert records.find_run(run_id).state is State.FAILED
    assert not traces(home)


def test_a_crash_fails_one_technique_and_a_cancelled_run_resumes_without_redoing(
    cohort, monkeypatch
):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # one job at a time
    admin, run_id = account(Role.ADMIN), submitted(cohort, "dwt-hu-svm", "resnet18", "mobilenetv3")

    def interfere(run):
        running = {job.technique for job in run.under_way}
        if "resnet18" in running:
            conductor._here._workers[0].stop()
        if "mobilenetv3" in running:
            control.cancel_run(admin, run_id)

    conductor = Conductor(run_id, interfere)
    with pytest.raises(CancelledError):
        conductor.conduct()
    run = records.find_run(run_id)
    assert run.state is State.CANCELLED
    assert "worker process died" in run.failures["resnet18"]
    written = run.models["dwt-hu-svm"].outcome_file.stat().st_mtime_ns

    control.resume_run(admin, run_id)
    (leaderboard,) = Conductor(run_id).conduct()
    assert leaderboard.predictions.techniques == ("dwt-hu-svm", "resnet18", "mobilenetv3")
    assert all(own["time_per_scan"] > 0 for own in leaderboard.figures.values())
    assert run.models["dwt-hu-svm"].outcome_file.stat().st_mtime_ns == written

    control.remove_run(admin, run_id)
    assert not records.run_folder(run_id).exists()
    assert list_benchmarks()[0].id == run_id


@pytest.mark.long
def test_a_killed_command_resumes_and_starts_afresh_if_the_cohort_changed(chestrank, cohort):
    command = [sys.executable, ROOT / "launch.py", "benchmark", cohort, *BINARY, *SVM]
    with subprocess.Popen([*command, "--technique", "dwt-hu-ann", "--folds", "5"]) as process:
        while not any(records.find_run(each).models for each in records.run_titles()):
            assert process.poll() is None
            time.sleep(0.05)
        (run_id,) = records.run_titles()
        with pytest.raises(BusyError), claimed(run_id):
            pass
        os.kill(process.pid, signal.SIGKILL)
    assert [each["state"] for each in chestrank.json("runs")["runs"]] == ["running"]
    table = cohort / "labels.csv"
    table.write_text("\n".join(table.read_text().splitlines()[:-8]))
    assert "72 X-rays" in chestrank.json("resume", run_id, "--export", cohort / "out")["about"]
    assert read_exported(cohort / "out").techniques == ("dwt-hu-svm", "dwt-hu-ann")
    assert np.isfinite(list_benchmarks()[0].predictions.scores).all()
    assert "is finished" in chestrank.error("resume", run_id)


def test_a_failed_technique_joins_the_leaderboard_when_it_is_tried_again(
    cohort, monkeypatch, in_this_process
):
    run_id, run_job = submitted(cohort, "dwt-hu-svm", "dwt-hu-ann"), orders.run_job
    with monkeypatch.context() as patch:
        patch.setattr(
            orders, "run_job", lambda job: run_job(job) if "svm" in job.technique else fail()
        )
        Conductor(run_id).conduct()
    assert list_benchmarks()[0].techniques == ("dwt-hu-svm",)
    records.reopen_run(run_id)
    Conductor(run_id).conduct()
    assert list_benchmarks()[0].techniques == ("dwt-hu-svm", "dwt-hu-ann")


def fail():
    raise ChestrankError("No luck.")


def test_a_cohort_that_changes_under_a_run_stops_it_rather_than_thinning_its_field(
    cohort, monkeypatch, in_this_process
):
    monkeypatch.setattr(steps, "prepare", lambda *_: fail())
    with pytest.raises(ChestrankError, match="No luck"):
        Conductor(run_id := submitted(cohort, "dwt-hu-svm", "dwt-hu-ann")).conduct()
    assert records.find_run(run_id).state is State.FAILED
    assert all(each.is_example for each in list_benchmarks())


def test_an_unforeseen_fault_stops_its_run_rather_than_holding_up_the_queue(cohort, monkeypatch):
    def refuse(*_):
        raise PermissionError("Not this user's.")

    monkeypatch.setattr(LocalExecutor, "step", refuse)
    with pytest.raises(PermissionError):
        Conductor(run_id := submitted(cohort, "dwt-hu-svm")).conduct()
    assert records.find_run(run_id).state is State.FAILED


@pytest.mark.parametrize("technique", ["acme", "acme+finetune", "ensemble:resnet18,acme"])
def test_a_run_cannot_come_to_mix_two_models_of_one_name(cohort, technique):
    with records.run_row(run_id := submitted(cohort, technique)) as row:
        row.jobs = [JobRow(technique=technique, fold=0, state=State.WAITING)]
    assert own_techniques._free_name("acme")  # nothing was done with the one that was removed
    with writing(records.find_run(run_id).jobs[0].outcome_file):
        pass
    with pytest.raises(ChestrankError, match="earlier technique acme"):
        own_techniques.store_weights("Acme", cohort / "labels.csv", "resnet18")
    assert own_techniques._free_name("acme-2") and own_techniques._free_name("me")
    records.move_run(run_id, records.ACTIVE, State.FINISHED)
    assert own_techniques._free_name("acme")


def test_only_the_admin_touches_runs(cohort):
    run_id = submitted(cohort)
    plan = records.find_run(run_id).plan
    operations = [
        (control.submit_run, plan),
        (control.list_runs,),
        *((each, run_id) for each in (control.see_run, control.cancel_run, control.resume_run)),
        (control.remove_run, run_id),
        (control.keep_model, run_id, "dwt-hu-svm", "name"),
    ]
    for actor in account(Role.EXPERT), account(Role.RADIOLOGIST):
        for operation, *arguments in operations:
            with pytest.raises(NotAllowedError, match="admin role"):
                operation(actor, *arguments)


def test_time_left_counts_on_each_technique_s_own_pace(cohort):
    jobs = [
        JobRecord(number, "run", technique, 1 - number % 2, state, "", seconds, [])
        for number, (technique, state, seconds) in enumerate(
            [("a", State.FINISHED, 10)] * 2
            + [("b", State.RUNNING, 20), ("b", State.WAITING, 0)]
            + [("c", State.WAITING, 0)] * 2,
            start=1,
        )
    ]
    plan, progress = Plan("x", selection(cohort, folds=2)), {3: Progress("Training", 0.25, 60)}
    run = RunRecord("run", plan, State.RUNNING, "", "", progress, {}, None, tuple(jobs))
    assert run.seconds_left == 60 + 80 + 2 * (10 + 80) / 2
    assert run.status == "b, fold 1 of 2 · Training 25% · roughly 4 min left"
    assert replace(run, jobs=(), progress={}).status == "Starting"
    two = replace(run, progress=progress | {4: Progress("Training", 0, 80)})
    assert two.seconds_left == (60 + 80 + 2 * (10 + 80) / 2) / 2
    assert "2 jobs at once" in two.status


def test_examples_hold_the_quick_techniques_and_an_audit_for_every_kind_of_task():
    quick = {t.name for t in built_in_techniques() if t.by_default and Input.XRAY in t.inputs}
    examples = list_benchmarks()
    assert len(quick) == 5
    assert {each.task.kind for each in examples} == set(TaskKind)
    assert all(set(each.techniques) >= quick and each.audit["frame_only"] for each in examples)
