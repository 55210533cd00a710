"""Results made elsewhere: vendors' per-case predictions, or a finished decision matrix."""

from collections.abc import Collection, Sequence

from core.decision.judgement import Judgement
from core.decision.matrix_table import TypedMatrix, read_matrix
from core.decision.pairwise_table import judgement_csv
from core.decision.weights_table import read_weights
from core.errors import ChestrankError
from core.evaluation.predictions_table import REQUIRED_COLUMNS
from core.evaluation.task import NO_FINDING, TaskKind
from core.tables.read import read_table
from core.tables.write import csv_bytes
from core.upload import Upload
from services.benchmarks import Run, store_matrix, store_run
from services.leaderboard.vendors import read_vendors
from services.names import clean_name
from services.panel.rounds import list_rounds
from services.roles import Account, NotAllowedError, Role

MOST_TECHNIQUES = 1000
_SAMPLE_LABELS = {
    TaskKind.BINARY: ("COVID-19", "Normal"),
    TaskKind.MULTI_CLASS: ("COVID-19", "Pneumonia", "Normal"),
    TaskKind.MULTI_LABEL: ("Effusion", "Effusion|Nodule", NO_FINDING),
    TaskKind.HIERARCHICAL: ("Pneumonia/Viral", "Pneumonia/Bacterial", "Normal"),
}


def _check_count(techniques: Collection[str]) -> None:
    if len(techniques) > MOST_TECHNIQUES:
        raise ChestrankError(
            f"A leaderboard holds up to {MOST_TECHNIQUES:,} techniques, not {len(techniques):,}. "
            "Remove some, or use the command line."
        )


def true_labels(upload: Upload) -> list[str]:
    return sorted(set(read_table(upload, REQUIRED_COLUMNS).filled("truth")))


def add_predictions(
    actor: Account,
    name: str,
    kind: TaskKind,
    uploads: Sequence[Upload],
    positive: str | None = None,
    shared_only: bool = False,
) -> str:
    actor.require(Role.ADMIN)
    name = clean_name(name)
    predictions, left_out = read_vendors(uploads, kind, positive, shared_only)
    _check_count(predictions.techniques)
    about = f"Uploaded predictions for {len(predictions.cases):,} cases."
    if predictions.patient is None and predictions.group is None:
        about += " They name no patients, so the intervals take each case for a different one."
    if left_out:
        about += f" Left out because some technique had not scored them: {left_out:,} more."
    return store_run(Run(name, about, predictions, {}, {}), by=actor)


def read_typed(
    kind: TaskKind, upload: Upload, weights: Upload | None = None, drop: Collection[str] = ()
) -> TypedMatrix:
    """Without weights, the columns that count are known criteria and the current round's own."""
    own = {c.key: c.direction for c in list_rounds(kind)[0].criteria}
    return read_matrix(upload, read_weights(weights) if weights else None, drop, own)


def add_matrix(
    actor: Account, name: str, kind: TaskKind, typed: TypedMatrix, dropped: Collection[str] = ()
) -> str:
    actor.require(Role.ADMIN)
    _check_count(typed.matrix.techniques)
    about = "Typed-in figures, which may come from different test cases."
    if dropped:
        about += f" Dropped for a missing figure: {', '.join(dropped)}."
    return store_matrix(clean_name(name), about, kind, typed, actor)


def template(actor: Account, kind: TaskKind, file_name: str) -> bytes:
    """A table to fill in, for the criteria of the current round."""
    actor.require(Role.ADMIN)
    criteria = list_rounds(kind)[0].criteria
    names = tuple(criterion.name for criterion in criteria)
    techniques = ("Technique A", "Technique B")
    match file_name:
        case "pairwise.csv":
            return judgement_csv(Judgement(names))
        case "matrix.csv":
            return csv_bytes(["technique", *names], ([name] for name in techniques))
        case "weights.csv":
            rows = ([criterion.name, None, criterion.direction] for criterion in criteria)
            return csv_bytes(["criterion", "weight", "direction"], rows)
        case "predictions.csv":
            cases = list(enumerate(_SAMPLE_LABELS[kind], 1))
            return csv_bytes(
                [*REQUIRED_COLUMNS, "patient", "source", f"score:{cases[0][1]}"],
                ([f"case {n}", name, label, label] for name in techniques for n, label in cases),
            )
    raise NotAllowedError("There is no such template.")
