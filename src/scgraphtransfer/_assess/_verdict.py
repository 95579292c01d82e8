"""Decide which labels to trust."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .._keys import RELIABILITY_LEVELS
from .._match import Integers
from .._reliability import MAX_NOVELTY, MIN_CONFIDENCE, known_ceiling
from ._prediction import Floats, Prediction

CONFIDENT, AMBIGUOUS, UNKNOWN = range(len(RELIABILITY_LEVELS))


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
