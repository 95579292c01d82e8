"""Turn signs into probabilities."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ._prediction import Floats, Prediction
from ._signs import Signs

Reason = dict[str, float]
"""The weights of some signs, and a `bias`, in a logistic function."""

RIVAL_POWERS = (0.5, 0.75)
"""If a label is wrong, another type is right in proportion to its probability and its share, to these powers."""


@dataclass(frozen=True)
class Calibration:
    """Independent reasons for doubt. `python -m benchmarks.calibrate` fits their weights."""

    new: tuple[Reason, ...]
    """Any of these makes a cell new."""
    wrong: tuple[Reason, ...]
    """Any of these makes the label of a cell that is not new wrong."""
    doublet: tuple[Reason, ...] = ()

    def right(self, signs: Signs) -> Floats:
        """Find the chance that the label of a cell that is not new is right."""
        return 1 - np.maximum(chance(self.wrong, signs), chance(self.doublet, signs))

    def __call__(self, prediction: Prediction, signs: Signs) -> Prediction:
        """Set each cell's novelty, and make its top probability the chance that its label is right if it is not new."""
        raw, counted = prediction.probabilities, prediction.depth > 0
        shares = raw.sum(0, where=counted[:, None]) / max(int(counted.sum()), 1)
        rivals = (raw + 1e-7) ** RIVAL_POWERS[0] * (shares + 1e-3) ** RIVAL_POWERS[1]
        probabilities = with_top(rivals, raw.argmax(1), counted * self.right(signs))
        novelty = (counted * chance(self.new, signs)).astype(np.float32)
        return replace(prediction, probabilities=probabilities, novelty=novelty)


def chance(reasons: tuple[Reason, ...], signs: Signs) -> Floats:
    """Find the probability that any of the reasons holds."""
    scores = (
        sum(weight * (1 if sign == "bias" else signs[sign]) for sign, weight in reason.items()) for reason in reasons
    )
    return np.asarray(1 - math.prod(expit(-score) for score in scores))


def with_top(weights: np.ndarray, labels: np.ndarray, top: Floats) -> Floats:
    """Give each label the probability `top`, and the other types the rest by their `weights`, but each less than that.

    No label can have less than a guess.
    """
    rows, n_types = np.arange(len(labels)), weights.shape[1]
    top = top.clip(min=1.001 / n_types).astype(np.float32)[:, None]
    found = weights.astype(np.float32).clip(min=1e-20)
    found[rows, labels] = 0
    found *= (1 - top) / found.sum(1, keepdims=True)
    cap = 0.9995 * top
    while len(rows := rows[(found[rows] > cap[rows]).any(1)]):
        full = found[rows] >= cap[rows]
        free = np.where(full, 0, found[rows])
        left = 1 - top[rows] - cap[rows] * full.sum(1, keepdims=True)
        found[rows] = np.where(full, cap[rows], free * left.clip(min=0) / free.sum(1, keepdims=True).clip(min=1e-30))
    np.put_along_axis(found, labels[:, None], top, 1)
    return found


EXPRESSION = Calibration(
    new=(
        # It lacks markers that the best-fitting cells keep.
        {"bias": -3.76, "markers_kept": -12.52, "split": 1.32},
        # In clear data, it differs in some genes from its type, and from other cells with its label.
        {
            "bias": -12.5,
            "residual": 2.64,
            "gained": 1.95,
            "lost": 2.63,
            "excess_share": 1.71,
            "separation": 3.08,
            "sample_depth": 0.78,
        },
        # It does not look like its type by any standard.
        {"bias": 3.9, "weakest_markers": -7.11, "direction": -1.07, "sample_retention": -3.13},
    ),
    wrong=(
        {
            "bias": 2.05,
            "certainty": -0.23,
            "anchor_vote": -0.23,
            "disagreement": 0.43,
            "marker_lead": -0.28,
            "own_markers": -2.41,
            "smoothness": 0.52,
        },
    ),
    doublet=({"bias": -5.97, "lean": 1.03, "excess_depth": 2.65},),
)

ACCESSIBILITY = Calibration(
    new=(
        {"bias": -1.99, "anchors": -1.12, "faintness": 2.93, "lost": 6.7, "sample_markers": -4.98},
        {"bias": -5.86, "excess_share": 2.43, "gained": 0.57, "distance": 3.04},
    ),
    wrong=(
        {
            "bias": 5.69,
            "certainty": -0.34,
            "faintness": 0.95,
            "sample_retention": -3.83,
            "sample_misfit": 0.81,
            "purity": -1.87,
        },
    ),
)

WITHOUT_GENES = Calibration(
    new=(
        {"bias": -3.32, "faintness": 3.87, "anchors": -0.61, "excess_share": 0.94},
        {"bias": -5.55, "split": 2.25, "separation": 2.86},
        {"bias": 3.08, "sample_retention": -8.2},
    ),
    wrong=({"bias": 3.52, "certainty": -0.28, "disagreement": 0.36, "sample_retention": -3.17, "anchor_vote": -0.16},),
)
"""For a model of format 1, which holds no profiles."""
