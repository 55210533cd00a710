"""`chestrank weights`: AHP weights from one expert's pairwise table, or from a panel's."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cli.options import AsJson, Home
from cli.output import print_json, print_table, print_text
from core.decision.choices import Merge, Method
from core.errors import ChestrankError

if TYPE_CHECKING:
    from core.decision.judgement import Judgement
    from core.decision.panel import Expert


def weights(
    tables: Annotated[list[Path], typer.Argument(help="One pairwise table for each expert.")],
    method: Annotated[Method, typer.Option(help="How to derive weights.")] = Method.COLUMN_MEAN,
    merge: Annotated[Merge, typer.Option(help="What a panel averages.")] = Merge.JUDGEMENTS,
    save: Annotated[Path | None, typer.Option(help="Write a CSV file for --weights.")] = None,
    home: Home = None,
    as_json: AsJson = False,
) -> None:
    """Weigh criteria from experts' pairwise comparisons."""
    from core.decision.ahp import Priorities, ahp
    from core.decision.pairwise_table import read_judgements
    from core.decision.panel import Expert, Panel, panel
    from core.decision.weights_table import weights_csv

    judgements = read_judgements(tables)
    found: Panel | Priorities
    if len(tables) > 1:
        found = panel(judgements, method, merge)
        experts, extra = found.experts, {"merge": merge, "consensus": found.consensus}
    else:
        [(name, judgement)] = judgements.items()
        try:
            found = ahp(judgement, method)
        except ChestrankError as error:
            raise ChestrankError(f"{name}: {error}") from None
        experts, extra = (Expert(name, found, None),), {"lambda_max": found.lambda_max}
    result = {
        "weights": found.weights,
        "method": method,
        "cr": found.cr,
        "acceptable": found.acceptable,
        **extra,
        "experts": [_expert_json(expert, judgements[expert.name]) for expert in experts],
    }
    if save:
        save.write_bytes(weights_csv(found.weights))
    (print_json if as_json else _print)(result)


def _expert_json(expert: Expert, judgement: Judgement) -> dict[str, Any]:
    from core.decision.judgement import in_words, read_back
    from core.decision.questionnaire import suggestions

    own = expert.priorities
    return {
        "table": expert.name,
        "cr": own and own.cr,
        "acceptable": bool(own and own.acceptable),
        "weights": own and own.weights,
        "left_out": expert.left_out,
        "unanswered": judgement.unanswered,
        "answers": read_back(judgement),
        "revisit": [
            f"“{in_words(*change.pair, change.given)}” CR would be {change.cr:.3f} with "
            f"“{in_words(*change.pair, change.suggested)}”"
            for change in suggestions(judgement)
        ],
    }


def _print(result: dict[str, Any]) -> None:
    print_table(["Criterion", f"Weight ({result['method']})"], result["weights"].items())
    judged = "acceptable" if result["acceptable"] else "too high: the answers contradict each other"
    print_text(f"Consistency ratio (CR) {result['cr']:.4f}, {judged}.")
    if "merge" in result:
        print_text(f"The panel's {result['merge']} were averaged.")
    if result.get("consensus") is not None:
        print_text(f"Consensus {result['consensus']:.0%}.")
    for expert in result["experts"]:
        cr = "" if expert["cr"] is None else f" (CR {expert['cr']:.4f})"
        print_text(f"\n{expert['table']}{cr} says:")
        lines = expert["answers"] + [f"Revisit {change}" for change in expert["revisit"]]
        if expert["unanswered"]:
            pairs = "; ".join(" against ".join(pair) for pair in expert["unanswered"])
            lines.append(f"Unanswered, so weights are provisional and CR is optimistic: {pairs}.")
        if expert["left_out"]:
            lines.append(f"Left out of the panel: {expert['left_out']}.")
        print_text("\n".join(f"  {line}" for line in lines))
