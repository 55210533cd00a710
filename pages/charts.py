"""Plots that stay readable with many techniques, and without telling colours apart."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from numpy.typing import ArrayLike

from core.decision.matrix import Floats
from core.evaluation.breakdown import Confusion
from models.progress import Epoch
from pages.text import plotly_text

# Okabe and Ito's palette, less its black and its dark blue, which vanish on a dark page.
_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#f0e442", "#cc79a7", "#d55e00")
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_GREY = "rgba(154, 168, 181, 0.4)"
_MOST_POINTS, _MOST_POINTS_IN_A_CROWD = 400, 60
MOST_NAMED = 20
_ROW_PX = 28
MOST_HIGHLIGHTED = len(_COLOURS)

Line = tuple[ArrayLike, ArrayLike]


def _draw(traces: Sequence[object], alt: str, height: int, **layout: object) -> None:
    margin = {"l": 0, "r": 10, "t": 10, "b": 0}
    figure = go.Figure(traces, {"margin": margin, "dragmode": False, "template": {}, **layout})
    st.plotly_chart(
        figure, height=height, config={"displayModeBar": False}, alt=alt, key=f"chart-{alt}"
    )


def _named_axis(names: Sequence[str], **more: object) -> dict[str, object]:
    """By position, since Plotly would take names such as 1 and 2 for numbers."""
    ticks = [plotly_text(name if len(name) <= 32 else f"{name[:31]}…") for name in names]
    return {"tickvals": list(range(len(names))), "ticktext": ticks, "zeroline": False, **more}


def _rows_axis(names: Sequence[str], **more: object) -> dict[str, object]:
    return _named_axis(names, range=[len(names) - 0.5, -0.5], **more)


def _thinned(line: Line, most: int) -> Floats:
    points = np.array(line, dtype=float)
    return points[:, np.unique(np.linspace(0, points.shape[1] - 1, most).astype(int))]


def _crowd(lines: Iterable[Line]) -> object:
    """Many lines as one trace with gaps, since each trace takes its own time to build and draw."""
    gap = np.full((2, 1), np.nan)
    x, y = np.hstack([np.c_[_thinned(line, _MOST_POINTS_IN_A_CROWD), gap] for line in lines])
    style = {"color": _GREY, "width": 0.5}
    return go.Scatter(x=x, y=y, mode="lines", line=style, showlegend=False, hoverinfo="skip")


def curves(
    lines: Mapping[str, Line],
    highlighted: Sequence[str],
    x_title: str,
    y_title: str,
    diagonal: bool = False,
) -> None:
    """The highlighted lines have a colour and a dash of their own; the rest are grey behind,
    and the first of those tell their names to the pointer."""
    styles = dict(zip(highlighted, zip(_COLOURS, _DASHES, strict=True), strict=False))
    guide = {"color": _GREY, "dash": "dot", "width": 1}
    traces = [go.Scatter(x=[0, 1], y=[0, 1], mode="lines", line=guide, showlegend=False)] * diagonal
    grey = [name for name in lines if name not in styles]
    if crowd := grey[MOST_NAMED:]:
        traces.append(_crowd(lines[name] for name in crowd))
    for name in *grey[:MOST_NAMED], *styles:
        points = _thinned(lines[name], _MOST_POINTS)
        colour, dash = styles.get(name, (_GREY, "solid"))
        traces.append(
            go.Scatter(
                x=points[0],
                y=points[1],
                name=plotly_text(name),
                mode="lines+markers" if name in styles and points.shape[1] <= 10 else "lines",
                line={"color": colour, "dash": dash, "width": 2.5 if name in styles else 1},
                showlegend=name in styles,
                legendrank=highlighted.index(name) if name in styles else None,
                hovertemplate=f"{plotly_text(name)}<br>%{{x:.3f}}, %{{y:.3f}}<extra></extra>",
            )
        )
    whole = [-0.02, 1.02]
    x, y = (
        {"title": x_title, "range": whole},
        {"title": y_title, "range": whole if diagonal else None},
    )
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
    _draw(traces, f"{y_title} against {x_title}", 440, xaxis=x, yaxis=y, legend=legend)


def _choose_rows(count: int, key: str) -> slice:
    if count <= MOST_NAMED:
        return slice(None)
    start = st.selectbox(
        "Techniques shown",
        range(0, count, MOST_NAMED),
        format_func=lambda start: f"{start + 1} to {min(start + MOST_NAMED, count)} of {count}",
        key=f"rows-{key}",
        width=200,
    )
    return slice(start, start + MOST_NAMED)


def intervals(
    names: Sequence[str],
    values: Floats,
    bounds: Floats,
    title: str,
    reference: tuple[str, float] | None = None,
) -> None:
    """A row for each name: its value, on a line from its low to its high bound."""
    rows = _choose_rows(len(names), title)
    names, values, bounds = names[rows], values[rows], bounds[rows]
    reach = {"array": bounds[:, 1] - values, "arrayminus": values - bounds[:, 0], "width": 0}
    dots = go.Scatter(
        x=values,
        y=np.arange(len(names)),
        error_x=reach,
        mode="markers",
        marker={"color": _COLOURS[0], "size": 10},
        hovertemplate="%{x:.4g}<extra></extra>",
    )
    height = 70 + _ROW_PX * len(names)
    traces = [dots.update(showlegend=False)]
    if reference:
        name, value = reference
        line = {"color": _COLOURS[1], "dash": "dash"}
        y = [-0.5, len(names) - 0.5]
        traces.append(go.Scatter(x=[value] * 2, y=y, name=name, mode="lines", line=line))
    _draw(
        traces,
        title,
        height + 40 * bool(reference),
        xaxis={"title": title, "showgrid": True},
        yaxis=_rows_axis(names),
        showlegend=bool(reference),
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )


def spread_of_weights(
    names: Sequence[str], experts: Mapping[str, Sequence[float]], panel: Sequence[float]
) -> None:
    """A row for each criterion: a ring for each expert, and a diamond for the panel."""
    rows = list(range(len(names)))
    who = [plotly_text(expert) for expert in experts for _ in rows]
    rings = go.Scatter(
        x=np.ravel(list(experts.values())),
        y=rows * len(experts),
        hovertext=who,
        name="One expert",
        marker={"color": _COLOURS[0], "symbol": "circle-open", "size": 12, "line": {"width": 2}},
        hovertemplate="%{hovertext}: %{x:.1%}<extra></extra>",
    )
    diamond = {"color": _COLOURS[1], "symbol": "diamond", "size": 11}
    merged = go.Scatter(x=panel, y=rows, name="The panel", marker=diamond, hoverinfo="x")
    _draw(
        [trace.update(mode="markers") for trace in (rings, merged)],
        "Where experts differ",
        110 + _ROW_PX * len(names),
        xaxis={"title": "Weight", "tickformat": ".0%", "rangemode": "tozero"},
        yaxis=_rows_axis(names),
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )


def confusion_matrix(found: Confusion) -> None:
    """Shaded by the share of each true diagnosis, so that a rare one is as plain as any."""
    labels = [label or "No call" for label in found.labels]
    cells = go.Heatmap(
        z=found.counts / np.maximum(found.counts.sum(1, keepdims=True), 1),
        text=found.counts,
        texttemplate="%{text}",
        hovertemplate="%{text} cases, %{z:.0%} of the row<extra></extra>",
        colorscale=[[0, "#1b232c"], [1, "#1f6fae"]],
        textfont={"color": "white", "size": 15 if len(labels) < 10 else 10},
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
    )
    x = _named_axis(labels, title="Called", showgrid=False)
    y = _rows_axis(labels, title="Truth", showgrid=False)
    _draw([cells], "Confusion matrix", min(200 + 40 * len(labels), 900), xaxis=x, yaxis=y)


def learning_curve(curve: Sequence[Epoch], name: str) -> None:
    lines = {
        "Training": [epoch.training_loss for epoch in curve],
        "Validation": [epoch.validation_loss for epoch in curve],
    }
    traces = [
        go.Scatter(x0=1, y=y, name=title, mode="lines+markers", line={"color": hue, "dash": dash})
        for (title, y), hue, dash in zip(lines.items(), _COLOURS, _DASHES, strict=False)
    ]
    x = {"title": "Epoch", "dtick": len(curve) // 10 + 1}
    y = {"title": "Loss (lower is better)", "rangemode": "tozero"}
    legend = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}
    _draw(traces, f"Learning curve {name}", 300, xaxis=x, yaxis=y, legend=legend)
