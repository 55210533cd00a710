"""Tables of every kind, each followed as far as its command takes it."""

import math
import tempfile
from datetime import date
from pathlib import Path
from zipfile import ZIP_STORED

from hypothesis import example, given
from hypothesis import strategies as st

from core.cohorts.manifest import read_cohort, read_tree
from core.cohorts.trees import uploaded
from core.decision.ahp import ahp
from core.decision.choices import Method
from core.decision.matrix_table import read_matrix
from core.decision.pairwise_table import read_judgement
from core.decision.vikor import vikor
from core.decision.weights_table import read_weights
from core.evaluation.criteria import decision_matrix
from core.evaluation.predictions_table import predictions_csv, read_predictions
from core.evaluation.task import TaskKind
from core.imaging.sources import upload_source
from core.tables.read import read_table
from core.upload import Upload
from tests.fuzz.harness import assert_plain_json, read_or_refused, tries
from tests.fuzz.mutations import (
    as_csv,
    as_xlsx,
    spoilt_bytes,
    spoilt_members,
    spoilt_table,
    spoilt_xml,
    unzipped,
    zipped,
)


def grid(text):
    return [line.split(",") for line in text.split()]


PAIRWISE = grid("criterion,recall,precision,cost recall,1,3,5 precision,1/3,1,2 cost,0.2,0.5,1")
MATRIX = grid("technique,recall,precision,cost A,0.8,0.9,20 B,0.9,0.7,30 C,0.85,0.85,10")
WEIGHTS = grid("criterion,weight,direction recall,3,max precision,2, cost,1,min")
LABELS = {
    TaskKind.BINARY: ["ill", "well"],
    TaskKind.MULTI_CLASS: ["ill", "well", "other"],
    TaskKind.MULTI_LABEL: ["ill", "ill|well", "other"],
    TaskKind.HIERARCHICAL: ["ill/a", "ill/b", "well"],
}
MANIFEST = grid(
    "image,label,patient,partition a/1.png,ill,p,train a/2.png,ill,q, b/3.png,well,r,test"
)
IMAGES = {row[0]: b"never opened" for row in MANIFEST[1:]}
COHORT = zipped(IMAGES | {"labels.csv": as_csv(MANIFEST)}, ZIP_STORED)
WORKBOOK = as_xlsx(
    Sheet=[["technique", "recall", "day"], ["A", 0.8, date(2024, 1, 3)], ["B", 1, 2]]
)


def predictions(kind):
    labels, head = LABELS[kind] * 4, "case,technique,truth,prediction,patient,seed"
    return grid(f"{head},score:ill,score:well,score:other") + [
        [case, name, labels[case], labels[case * step], f"p{case // 2}", 7, 0.7, 0.2, 0.1]
        for step, name in enumerate("AB", 1)
        for case in range(4)
    ]


def assert_shares(weights):
    assert min(weights.values()) >= 0 and math.isclose(sum(weights.values()), 1)


def check_ranking(matrix, weights):
    with read_or_refused():
        typed = read_matrix(
            Upload("m", matrix), (weights and read_weights(Upload("w", weights))) or None
        )
        ranking = vikor(typed.matrix, typed.weights)
        assert_shares(ranking.weights)
        assert all(0 <= q <= 1 for q in ranking.q)
        assert_plain_json([[*ranking.s], [*ranking.r], typed.notes])


@tries(100)
@given(spoilt_table(MATRIX), st.sampled_from([None, as_csv(WEIGHTS)]))
def test_matrices(matrix, weights):
    check_ranking(matrix, weights)


@tries(60)
@given(spoilt_table(WEIGHTS))
def test_weights(weights):
    check_ranking(as_csv(MATRIX), weights)


@tries(100)
@given(spoilt_table(PAIRWISE), st.sampled_from(Method))
def test_pairwise_tables(data, method):
    with read_or_refused():
        priorities = ahp(read_judgement(Upload("t", data)), method)
        assert_shares(priorities.weights)
        assert_plain_json(priorities.cr)


@tries(120)
@given(st.one_of(st.tuples(st.just(kind), spoilt_table(predictions(kind))) for kind in TaskKind))
@example((TaskKind.BINARY, as_csv(predictions("binary")).replace(b",7,", b",%b," % (b"9" * 5000))))
def test_predictions(given):
    kind, data = given
    with read_or_refused():
        found = read_predictions(Upload("t", data), kind, "ill" if kind == "binary" else None)
        assert_plain_json(decision_matrix(found).by_technique())
        assert predictions_csv(found)


@tries(60)
@given(spoilt_members(unzipped(WORKBOOK), spoilt_xml).map(zipped) | spoilt_bytes(WORKBOOK))
@example(
    zipped({n: x.replace(b'r="3"', b'r="99999999999"') for n, x in unzipped(WORKBOOK).items()})
)
def test_workbooks(data):
    with read_or_refused():
        table = read_table(Upload("t", data))
        assert table.cells.shape == (len(table.row_numbers), len(table.header))


@tries(60)
@given(spoilt_table(MANIFEST))
@example(as_csv([*MANIFEST, ["x" * 300, "ill"]]))
def test_manifests_on_disk(data):
    with tempfile.TemporaryDirectory() as folder, read_or_refused():
        for name, content in (IMAGES | {"labels.csv": data}).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        assert all(case.label for case in read_cohort(Path(folder)))


@tries(100)
@given(
    st.sampled_from([IMAGES, IMAGES | {"labels.csv": as_csv(MANIFEST)}]).flatmap(
        lambda members: spoilt_members(members).map(zipped) | spoilt_bytes(zipped(members))
    ),
    st.booleans(),
)
@example(COHORT.replace(b"labels.csv", b"labels.CSV", 1), False)  # its two names differ
@example(COHORT.replace(b"ill,p", b"ill,P"), False)  # its checksum
@example(COHORT.replace(b"\x03\x14\0", b"\x03\x8d\0"), False)  # an unknown version
@example(COHORT.replace(b"a/1.png", b"\0/1.png"), False)  # no name
@example(zipped(IMAGES | {"labels.csv/inside": b""}), False)
def test_zipped_cohorts(data, nested):
    with read_or_refused():
        cases = read_tree(uploaded([upload_source(Upload("cohort.zip", data))]), "cohort", nested)
        assert cases and all(case.label and case.packed for case in cases)
