"""Join the predictions of several branches into one for each cell."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .._assess import Floats, Prediction, with_top
from .._match import Integers

PEAKS_WEIGHT = 0.4
"""How much a cell's ATAC counts beside its RNA. It is smoothed over neighbours, and so blurs related types."""

_SMALLEST = 1e-6


def of_one_modality(predictions: list[Prediction]) -> Prediction:
    """Join the views of a multiome reference's two modalities."""
    first = predictions[0]
    if len(predictions) == 1:
        return first
    averaged: dict[str, Any] = {
        name: np.mean([getattr(p, name) for p in predictions], 0) for name in ("novelty", "density", "weight")
    }
    views = [prediction.probabilities for prediction in predictions]
    joint = _product(views, [view.mean(0) for view in views], np.ones((len(views), 1), np.float32))
    # Both views rest on the same counts, so their agreement picks the label but adds no confidence.
    probabilities = with_top(joint, joint.argmax(1), _of_label(np.mean(views, 0), joint))
    return replace(first, probabilities=probabilities, anchors=np.sum([p.anchors for p in predictions], 0), **averaged)


def of_a_multiome(
    predictions: list[Prediction], rows: list[Integers], n_cells: int
) -> tuple[Prediction, NDArray[np.bool_]]:
    """Weigh a cell's RNA and ATAC together. It is new if either says so. Also tell where their labels agree."""
    rna, atac = spread = [prediction.blank(n_cells) for prediction in predictions]
    for whole, positions, prediction in zip(spread, rows, predictions, strict=True):
        whole.put(positions, prediction)
    has = np.stack([rna.depth > 0, atac.depth > 0])
    both, n_present = has.all(0), np.maximum(has.sum(0, dtype=np.float32), 1)

    weights = has * np.stack([np.ones(n_cells), np.where(both, PEAKS_WEIGHT, 1)])
    compositions = [prediction.probabilities.mean(0) for prediction in predictions]
    views = [rna.probabilities, atac.probabilities]
    product = _product(views, compositions, weights)
    # Each view is calibrated, but their errors go together, so the product is no surer than the surer of them.
    confidence = np.minimum(product.max(1), _of_label(np.max(views, 0), product))
    joint = Prediction(
        probabilities=with_top(product, product.argmax(1), confidence),
        novelty=np.maximum(rna.novelty, atac.novelty),
        embedding=np.hstack([rna.embedding, atac.embedding]),
        position=np.hstack([rna.embedding, atac.embedding]),
        shared=np.hstack([rna.shared, atac.shared]),
        density=(rna.density + atac.density) / n_present[:, None],
        weight=(rna.weight + atac.weight) / n_present[:, None],
        anchors=rna.anchors + atac.anchors,
        depth=rna.depth + atac.depth,
        marker_lead=rna.marker_lead,
    )
    return joint, ~both | (rna.probabilities.argmax(1) == atac.probabilities.argmax(1))


def _of_label(values: Floats, probabilities: Floats) -> Floats:
    """Pick each cell's value for its likeliest type."""
    return np.take_along_axis(values, probabilities.argmax(1)[:, None], 1)[:, 0]


def _product(views: list[Floats], compositions: list[Floats], weights: Floats) -> Floats:
    """Multiply probabilities, as views by cells of `weights` say. Each holds the composition, which must count once."""
    logs = np.log(np.mean(compositions, 0) + _SMALLEST)
    for view, composition, weight in zip(views, compositions, weights, strict=True):
        logs = logs + weight[:, None] * np.log((view + _SMALLEST) / (composition + _SMALLEST))
    return softmax(logs, axis=1).astype(np.float32)
