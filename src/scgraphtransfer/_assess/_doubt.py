"""Tell the user when a whole transfer has failed, and the likely cause."""

import numpy as np

from ._calibration import Calibration, chance
from ._prediction import Prediction
from ._signs import Signs
from ._verdict import MAX_NOVELTY, MIN_CONFIDENCE

FEW_COUNTS = 30
"""A failure is put down to depth if the median cell has fewer counts than this in the shared features..."""

FEW_CELLS = 50
"""...and else to size if the query has fewer cells than this."""

MAX_UNKNOWN_SHARE = 0.75
"""With more new cells than this, too few known ones are left to measure the others against."""


def doubt(prediction: Prediction, signs: Signs, calibration: Calibration) -> str | None:
    """Describe what is wrong, if the sample is likely enough to be misaligned that no cell can be confident."""
    depth, unknown = float(np.median(prediction.depth)), float(np.mean(prediction.novelty > MAX_NOVELTY))
    if chance(calibration.failed, signs) <= 1 - MIN_CONFIDENCE and unknown <= MAX_UNKNOWN_SHARE:
        return None
    advice = ["Check that both are of the same tissue, and that their feature names and `genome` are right."]
    if depth < FEW_COUNTS:
        found = f"Its median cell has only {depth:.0f} counts in the features that the two share."
        advice[:0] = found, "Remove empty droplets, and pass all genes or peaks rather than a selection."
    elif len(prediction.depth) < FEW_CELLS:
        advice.insert(0, f"It has only {len(prediction.depth)} cells, which may be too few.")
    elif calibration.needs_contrast and signs["structure"] < 1:
        advice.append("If the query holds one cell type, add cells of others: accessibility is read by contrast.")
    problem = "The transfer is in doubt: the query fits the reference poorly, so few labels are confident."
    return " ".join([problem, *advice])
