"""The signs that a label is wrong, or that a cell is of a new type."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from .._align import Batch
from .._linalg import row_sums, with_values
from .._match import Integers, merging
from ._prediction import Floats, Prediction
from ._yardstick import Yardstick

Signs = dict[str, Floats]
"""A value for each cell. Some are the same throughout a batch."""

BASELINE = 0.25
"""Cells are compared with this quantile of the best-fitting ones, so that up to three quarters may be new."""

SMALL_BATCH = 100
"""A batch of this many cells takes half of its depth and separation from the whole query, as its own are noisy."""

CORE_POWER = 3
"""A type's core is the mean of its cells, weighted by their misfit to minus this power."""


def read_signs(
    prediction: Prediction,
    graph: csr_array,
    yardstick: Yardstick,
    batches: list[tuple[Integers, Batch]],
    sizes: Integers,
    *,
    smooth: bool,
) -> Signs:
    """Measure the rows of each batch against the reference, which has `sizes` cells of each type.

    One cell is too noisy to tell, so most signs are of its neighbourhood in `graph`. With `smooth`, so is its place.
    A cell is judged where it was before its batch was removed, as that would hide a misfit. Bounds keep each sign
    within the range on which its weight was fitted.
    """
    counted, points = prediction.depth > 0, prediction.shared
    graph = with_values(graph, counted[graph.indices]) + eye_array(len(points), dtype=np.float32, format="csr")
    around = with_values(graph, graph.data, 1 / row_sums(graph))
    votes = around @ prediction.probabilities
    types, top = votes.argmax(1), prediction.probabilities.max(1)
    points = around @ points if smooth else points
    signs = {
        "anchors": np.log(around @ (around @ prediction.anchors.sum(1)) / yardstick.anchor_supply + 0.07),
        "disagreement": around @ np.log(1.01 - votes.max(1)),
        "reference_share": around @ np.log(sizes / sizes.mean() + 0.03)[types],
        "certainty": np.log((top + 1e-3) / (1.001 - top)),
    }
    for rows, batch in batches:
        offsets = batch.offsets[:, : points.shape[1]].cpu().numpy()
        ours = yardstick.for_batch(offsets, batch.shares.cpu().numpy(), sizes)
        own = graph if len(batches) == 1 else graph[rows][:, rows]
        places = (points[rows] + offsets[types[rows]]) @ ours.to_unit
        for name, values in _of_a_batch(places, types[rows], prediction.depth[rows], own, ours, smooth=smooth).items():
            signs.setdefault(name, np.zeros(len(points), np.float32))[rows] = values
    for name in ("separation", "sample_depth") if len(batches) > 1 else ():
        average = signs[name].mean()
        for rows, _ in batches:
            signs[name][rows] += (average - signs[name][rows]) * SMALL_BATCH / (SMALL_BATCH + len(rows))
    return signs


def _of_a_batch(
    points: Floats, types: Integers, depth: Floats, graph: csr_array, yardstick: Yardstick, *, smooth: bool
) -> dict[str, Floats | float]:
    counted, around = depth > 0, with_values(graph, graph.data, 1 / row_sums(graph))

    def typical(values: Floats) -> float:
        return float(values[counted].mean()) if counted.any() else 0.0

    def beyond_baseline(values: Floats) -> Floats:
        return around @ values - np.quantile(values[counted] if counted.any() else values, BASELINE)

    length = np.linalg.norm(yardstick.contrasts, axis=1) + 1e-12
    directions = (yardstick.contrasts / length[:, None])[types]
    along, misfit = _along(points - yardstick.middle, directions)
    raw_misfit = _along(points - yardstick.origin, directions)[1]
    retention = np.minimum(along / length[types], 1.2)

    weights = merging(types, len(length)).T * (counted * np.exp(-CORE_POWER * misfit))
    cores = (weights @ points / (weights.sum(1)[:, None] + 1e-20)).astype(np.float32)
    variance = typical(_squares(points - counted @ points / counted.sum().clip(min=1))) + 1e-20
    separation = np.log(variance / (typical(_squares(points - yardstick.centres[types])) + 1e-20) + 1e-3)
    return {
        # What the type's markers lack, and how far the cell points away from them.
        "faintness": beyond_baseline(-retention),
        "misfit": around @ misfit,
        "excess_misfit": beyond_baseline(raw_misfit),
        # How far the cell is from the best-fitting cells with its label.
        "split": around @ np.log(np.sqrt(_squares(points - cores[types]) / variance) + 0.05),
        "sample_depth": typical(np.log1p(depth.clip(max=1000))),
        "sample_misfit": typical(raw_misfit),
        "sample_retention": typical(retention),
        # How clearly the sample falls into types, and whether it does at all.
        "structure": float(np.clip(separation, 0, 1)),
        "separation": min(float(separation), 1.5 if smooth else 3.0),
    }


def _along(offsets: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Find how far each offset goes in its direction, and the logarithm of one less their cosine."""
    along = np.einsum("ij,ij->i", offsets, directions)
    return along, np.log(1.01 - along / np.sqrt(_squares(offsets) + 1e-20))


def _squares(offsets: Floats) -> Floats:
    return np.einsum("ij,ij->i", offsets, offsets)
