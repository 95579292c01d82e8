"""Decide which labels to trust."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._keys import RELIABILITY_LEVELS
from .._match import Integers
from ._prediction import Floats, Prediction

CONFIDENT, AMBIGUOUS, UNKNOWN = range(len(RELIABILITY_LEVELS))

MIN_CONFIDENCE = 0.85
"""A label is confident if it is at least this likely to be right."""

MAX_NOVELTY = 0.5
"""A cell is unknown if it is more novel than this."""


def known_ceiling(novelty: Floats) -> Floats:
    """Give the highest confidence for each novelty: a half at the threshold of unknown, and `MIN_CONFIDENCE` at 0.3.

    The odds are squared, as novelty expects more new cells than most samples hold.
    """
    return (1 - novelty) ** 2 / ((1 - novelty) ** 2 + novelty**2)


@dataclass(frozen=True, eq=False)
class Verdict:
    """Each cell's label, and whether it can be trusted."""

    label: Integers
    confidence: Floats
    reliability: Integers
    """Positions in `RELIABILITY_LEVELS`."""

    @classmethod
    def calibrated(cls, prediction: Prediction) -> Self:
        """Judge by calibrated probabilities and novelty. A label is no surer than that the cell is of a known type."""
        confidence = np.minimum(prediction.probabilities.max(1), known_ceiling(prediction.novelty))
        trusted = (confidence >= MIN_CONFIDENCE) & (prediction.depth > 0)
        reliability = np.where(prediction.novelty > MAX_NOVELTY, UNKNOWN, np.where(trusted, CONFIDENT, AMBIGUOUS))
        return cls(prediction.probabilities.argmax(1), confidence, reliability)

    @classmethod
    def published(cls, prediction: Prediction) -> Self:
        """Judge by HyGAnno's rule: a label is confident if its type also has the densest and the heaviest links."""
        label = prediction.probabilities.argmax(1)

        def agrees(scores: Floats) -> NDArray[np.bool_]:
            return scores[np.arange(len(label)), label] >= scores.max(1)

        trusted = agrees(prediction.density) & agrees(prediction.weight)
        trusted &= prediction.density.any(1) & (prediction.depth > 0)
        return cls(label, prediction.probabilities.max(1), np.where(trusted, CONFIDENT, AMBIGUOUS))
