"""Turn signs into probabilities."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ._prediction import Floats, Prediction
from ._signs import Signs

Reason = dict[str, float]
"""The weights of some signs, and a `bias`, in a logistic function."""


@dataclass(frozen=True)
class Calibration:
    """Independent reasons for doubt. `python -m benchmarks.calibrate` fits their weights."""

    new: tuple[Reason, ...]
    """Any of these makes a cell new."""
    failed: tuple[Reason, ...]
    """Any of these means that the sample as a whole is misaligned."""
    confused: Reason
    """In an aligned sample, the cell is mistaken for another type."""

    def __call__(self, prediction: Prediction, signs: Signs) -> Prediction:
        """Set each cell's novelty, and make its top probability the chance that its label is right."""
        probabilities, counted = prediction.probabilities, prediction.depth > 0
        right = counted * (1 - chance((*self.failed, self.confused), signs))
        novelty = (counted * chance(self.new, signs)).astype(np.float32)
        return replace(prediction, probabilities=with_lead(probabilities, right), novelty=novelty)


def chance(reasons: tuple[Reason, ...], signs: Signs) -> Floats:
    """Find the probability that any of the reasons holds."""
    scores = (
        sum(weight * (1 if sign == "bias" else signs[sign]) for sign, weight in reason.items()) for reason in reasons
    )
    return np.asarray(1 - math.prod(expit(-score) for score in scores))


def with_lead(probabilities: Floats, right: Floats) -> Floats:
    """Move rows toward certainty or toward a guess, which keeps their order, until they lead a guess by `right`."""
    n_types, labels = probabilities.shape[1], probabilities.argmax(1)
    lead = ((probabilities.max(1) - 1 / n_types) / (1 - 1 / n_types)).clip(1e-6, 1 - 1e-6)
    right = right.clip(min=1e-4)
    kept = np.minimum(right / lead, (1 - right) / (1 - lead)).astype(np.float32)
    moved = kept[:, None] * probabilities + np.where(right < lead, (1 - kept) / n_types, 0)[:, None]
    moved[np.arange(len(labels)), labels] += np.where(right < lead, 0, 1 - kept)
    return moved


EXPRESSION = Calibration(
    new=(
        {"bias": -9.69, "faintness": 12.87, "disagreement": -1.12, "anchors": -0.59},
        {"bias": -4.97, "split": 2.85, "separation": 3.95, "reference_share": -0.96},
        {"bias": 3.04, "sample_misfit": 1.94, "sample_retention": -19.55, "sample_depth": 1.07},
    ),
    failed=({"bias": 14.12, "sample_retention": -23.85}, {"bias": 0.95, "sample_misfit": 6.93, "structure": -8.16}),
    confused={"bias": 1.0, "certainty": -0.38, "disagreement": 0.55},
)

ACCESSIBILITY = Calibration(
    new=(
        {
            "bias": -2.27,
            "excess_misfit": 0.8,
            "anchors": -1.4,
            "separation": 0.88,
            "sample_depth": -0.52,
            "reference_share": -0.59,
        },
        {"bias": -2.42, "sample_misfit": 2.99, "sample_depth": 0.34, "separation": 0.5},
    ),
    failed=({"bias": 5.99, "sample_misfit": 5.0},),
    confused={"bias": 3.03, "certainty": -0.37, "misfit": 0.24, "sample_retention": -3.04, "faintness": 2.87},
)
