"""A few candidate copies for each image, found through an inverted file, not among all pairs.

Each image is filed under the sketches that it most resembles, of about √n. It is then looked up
whole, under a range of crops and mirrored, each time in one of those lists. A list's length is
bounded, so the work stays within n√n even if all the images look alike.
"""

from collections.abc import Iterator
from itertools import product
from math import isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct

from core.cohorts.likeness import COARSE, Floats, Thumbnails, detail, grid, sampler, unit_rows

_CROPS = ((1, 0), (0.92, 0), (0.92, -0.04), (0.92, 0.04), (0.84, 0), (0.84, -0.06), (0.84, 0.06))
_MIRRORED = (((1, 0), (-1, 0)), ((0.92, 0), (-0.92, 0)))
_WARPS = np.array([*product(_CROPS, _CROPS), *_MIRRORED], np.float32)
_POINTS, _FREQUENCIES = 32, 11
_LISTS_AN_IMAGE = 8
_LONGEST_LIST = 3  # times the mean. Among 7,400 public films, the longest has 1.7.
_CANDIDATES = 3
_CHUNK, _SKETCHED_AT_ONCE = 1024, 64


class Candidates(NamedTuple):
    """Under its warp, each `moving` image resembles its `fixed` one."""

    fixed: NDArray[np.intp]
    moving: NDArray[np.intp]
    warps: Floats


def _sketches(thumbnails: Thumbnails, warps: Floats) -> Floats:
    """Images × warps × the lowest frequencies of the coarse detail."""
    cosines = dct(np.eye(_POINTS, dtype=np.float32), axis=0, norm="ortho")[:_FREQUENCIES]
    # The warps share a few crops, so each crop is taken once along each axis.
    crops, used = np.unique(warps.reshape(-1, 2), axis=0, return_inverse=True)
    axes = np.concatenate(cosines @ sampler(crops[:, :1] * grid(_POINTS) + crops[:, 1:]))
    down, across = np.arange(len(axes)).reshape(len(crops), -1)[used.reshape(-1, 2).T]
    places = (down[:, :, None] * len(axes) + across[:, None]).reshape(len(warps), -1)
    batches = np.split(thumbnails, range(_SKETCHED_AT_ONCE, len(thumbnails), _SKETCHED_AT_ONCE))
    spectra = (axes @ detail(batch, COARSE) @ axes.T for batch in batches)
    return np.concatenate([each.reshape(len(each), -1).take(places, 1) for each in spectra])


def _rows_by_value(values: NDArray[np.intp], count: int) -> list[NDArray[np.intp]]:
    return np.split(values.argsort(), np.bincount(values, minlength=count).cumsum()[:-1])


def _lists(filed: Floats, heads: Floats) -> list[NDArray[np.intp]]:
    """For each head, its images in rising order. An overfull list keeps the most alike."""
    each = min(_LISTS_AN_IMAGE, len(heads))
    chunks = np.split(filed, range(_CHUNK, len(filed), _CHUNK))
    # Stable, so that among equal heads an image is filed under the one where it is looked up.
    orders = ((-some @ heads.T).argsort(1, kind="stable") for some in chunks)
    nearest = np.concatenate([order[:, :each].copy() for order in orders])
    longest = _LONGEST_LIST * nearest.size // len(heads)
    lists = (entries // each for entries in _rows_by_value(nearest.ravel(), len(heads)))
    return [
        np.sort(members[(filed[members] @ head).argsort()[-longest:]])
        for members, head in zip(lists, heads, strict=True)
    ]


def _closest(
    asked: Floats, askers: NDArray[np.intp], members: NDArray[np.intp], filed: Floats
) -> tuple[NDArray[np.intp], Floats]:
    """For each sketch, the member that is most like it, other than its own image, and how much."""
    scores, rows = asked @ filed[members].T, np.arange(len(asked))
    places = np.searchsorted(members[:-1], askers)
    is_own = members[places] == askers
    scores[rows[is_own], places[is_own]] = -np.inf
    best = scores.argmax(1)
    return members[best], scores[rows, best]


def _best_few(
    rows: NDArray[np.intp], match: NDArray[np.intp], score: NDArray[np.float64]
) -> Iterator[NDArray[np.intp]]:
    """From each image's match under each warp, the best different ones: match, image, warp."""
    for _ in range(_CANDIDATES):
        best = score.argmax(1)
        fixed = match[np.arange(len(rows)), best]
        yield np.c_[fixed, rows, best][np.isfinite(score.max(1))]
        score[match == fixed[:, None]] = -np.inf


def candidates(thumbnails: Thumbnails) -> Candidates:
    count = len(thumbnails)
    whole = _sketches(thumbnails, _WARPS[:1])[:, 0]
    # What all chests share says nothing, so each frequency is standardised.
    mean, spread = whole.mean(0), whole.std(0) + 1e-3
    filed = unit_rows((whole - mean) / spread)
    heads = filed[np.random.default_rng(0).choice(count, isqrt(count), replace=False)]
    lists = _lists(filed, heads)

    found: list[NDArray[np.intp]] = []
    for rows in np.split(np.arange(count), range(_CHUNK, count, _CHUNK)):
        asked = unit_rows((np.concatenate(_sketches(thumbnails[rows], _WARPS)) - mean) / spread)
        asker = rows.repeat(len(_WARPS))
        match, score = asker.copy(), np.full(len(asked), -np.inf)
        by_list = _rows_by_value((asked @ heads.T).argmax(1), len(heads))
        for members, queries in zip(lists, by_list, strict=True):
            if len(members):
                match[queries], score[queries] = _closest(
                    asked[queries], asker[queries], members, filed
                )
        found += _best_few(rows, match.reshape(len(rows), -1), score.reshape(len(rows), -1))
    fixed, moving, warp = np.concatenate(found).T
    return Candidates(fixed, moving, _WARPS[warp])
