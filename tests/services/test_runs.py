import numpy as np
import pytest

from core.evaluation.task import TaskKind
from models.card import load_card
from models.film import prepare_film
from services.benchmarks import list_benchmarks
from tests.models.synthetic import picture, write_cohort

SHALLOW = ("--technique", "dwt-hu-svm", "--technique", "DWT-HU-ANN")


@pytest.fixture
def cohort(tmp_path):
    return write_cohort(tmp_path / "ward", ("bars", "disc", "plain"))


def test_a_benchmark_is_ranked_stored_and_free_of_identifiers(chestrank, cohort, home, tmp_path):
    task = ("--task", "binary", "--positive", "disc")
    merge, export = ("--map", "bars=other", "--map", "plain=other"), ("--export", tmp_path / "out")
    result = chestrank.json("benchmark", cohort / "labels.csv", *task, *merge, *SHALLOW, *export)
    assert {row["technique"] for row in result["ranking"]} == {"dwt-hu-svm", "dwt-hu-ann"}
    assert result["criteria"]["dwt-hu-svm"]["accuracy"] == 1
    rescored = chestrank.json("score", tmp_path / "out" / "predictions.csv", *task)
    assert rescored["criteria"] == result["criteria"]

    stored = list_benchmarks()[0]
    predictions = stored.predictions
    assert (stored.name, stored.task.labels) == ("ward", ("disc", "other"))
    assert (len(predictions.cases), len(set(predictions.group))) == (18, 9)
    files = [file for folder in (home, tmp_path / "out") for file in folder.rglob("*.*")]
    assert not [file for file in files if b"PLANTED" in file.read_bytes()]


def test_a_kept_model_reads_as_it_scored(chestrank, cohort, home):
    from models.transfer import TransferModel

    options = ("--task", "multi-class", "--technique", "mobilenetv3", "--keep", "ward")
    chestrank.json("benchmark", cohort, *options)
    predictions = list_benchmarks()[0].predictions
    number = int(predictions.cases[0].removeprefix("ward row ")) - 2
    (label,) = predictions.task.decode(predictions.truth[:1])
    card = load_card(home / "models" / "ward-mobilenetv3")
    opinion = TransferModel(card).read(prepare_film(picture(label, number, 96)))
    assert list(opinion.scores.values()) == pytest.approx(predictions.scores[0, 0], abs=1e-3)
    assert np.sum(card.confusion) == len(predictions.cases)
    assert "ward-mobilenetv3 already" in chestrank.error("benchmark", cohort, *options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--task", "binary", "--positive", "disc"), "two labels, but there are 3"),
        (("--task", "multi-class", "--technique", "vgg"), "no technique 'vgg'"),
        (("--task", "multi-class", "--v", "2"), "v"),
        (("--task", "multi-class", "--map", "bars"), "OLD=NEW"),
        (("--task", "multi-class", "--keep", "../x"), "small letters"),
    ],
)
def test_a_mistake_is_named_before_any_training(chestrank, cohort, options, cause):
    message = chestrank.error("benchmark", cohort, *options)
    assert cause in message
    assert "Reading images" not in message


def test_a_damaged_image_is_named_with_its_row(chestrank, cohort):
    (cohort / "PLANTED-3.png").write_bytes(b"\x89PNG broken")
    assert "row 5" in chestrank.error("benchmark", cohort, "--task", "multi-class", *SHALLOW)


def test_examples_hold_every_technique_for_every_kind_of_task(chestrank):
    names = {each["name"] for each in chestrank.json("techniques")["techniques"]}
    examples = list_benchmarks()
    assert len(names) >= 5
    assert {each.task.kind for each in examples} == set(TaskKind)
    assert all(set(each.techniques) == names for each in examples)


def test_a_class_without_test_cases_stops_the_run(chestrank, cohort):
    table = cohort / "labels.csv"
    table.write_text(table.read_text().replace(",bars,", ",rare,", 2))
    message = chestrank.error("benchmark", cohort, "--task", "multi-class", *SHALLOW)
    assert "No test case has the label rare" in message


def test_a_split_without_patients_says_so(chestrank, cohort):
    table = cohort / "labels.csv"
    table.write_text(table.read_text().replace("patient", "remark"))
    assert chestrank.json("benchmark", cohort, "--task", "multi-class", *SHALLOW)["about"] == (
        "Images split by image with seed 0: 63 train, 9 validation, 18 test. 90 name no patient, "
        "so a patient may be on both sides. Test cases: bars 6, disc 6, plain 6."
    )
