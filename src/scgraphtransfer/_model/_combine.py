"""Join the predictions of several branches into one for each cell."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from .._assess import Prediction
from .._match import Integers

_SMALLEST = 1e-6


def of_one_modality(predictions: list[Prediction]) -> Prediction:
    """Average the views of a multiome reference's modalities. They see the same counts, so are not multiplied."""
    first = predictions[0]
    if len(predictions) == 1:
        return first
    averaged: dict[str, Any] = {
        name: np.mean([getattr(p, name) for p in predictions], 0)
        for name in ("probabilities", "novelty", "density", "weight")
    }
    return replace(first, anchors=np.sum([p.anchors for p in predictions], 0), **averaged)


def of_a_multiome(
    predictions: list[Prediction], rows: list[Integers], n_cells: int
) -> tuple[Prediction, NDArray[np.bool_]]:
    """Treat a cell's RNA and ATAC as independent evidence. Also tell where the two would give different labels."""
    rna, atac = spread = [prediction.blank(n_cells) for prediction in predictions]
    for whole, positions, prediction in zip(spread, rows, predictions, strict=True):
        whole.put(positions, prediction)
    has = np.stack([rna.depth > 0, atac.depth > 0])
    both, n_present = has.all(0), np.maximum(has.sum(0, dtype=np.float32), 1)

    # Each modality's probabilities already hold the composition as a prior, which must count only once.
    prior = np.mean([prediction.probabilities.mean(0) for prediction in predictions], 0)
    logs = np.log(np.stack([rna.probabilities, atac.probabilities]) + _SMALLEST) - np.log(prior + _SMALLEST)
    probabilities = softmax(np.log(prior + _SMALLEST) + (has[:, :, None] * logs).sum(0), axis=1)
    joint = Prediction(
        probabilities=probabilities.astype(np.float32),
        novelty=(rna.novelty + atac.novelty) / n_present,
        embedding=np.hstack([rna.embedding, atac.embedding]),
        position=np.hstack([rna.embedding, atac.embedding]),
        density=(rna.density + atac.density) / n_present[:, None],
        weight=(rna.weight + atac.weight) / n_present[:, None],
        anchors=rna.anchors + atac.anchors,
        depth=rna.depth + atac.depth,
    )
    return joint, ~both | (rna.probabilities.argmax(1) == atac.probabilities.argmax(1))
