"""Tell the user when a whole transfer has failed, and the likely cause."""

import numpy as np

from .._match import Integers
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


def doubt(prediction: Prediction, signs: Signs, calibration: Calibration, batches: list[Integers]) -> str | None:
    """Describe what is wrong, if a batch is likely enough to be misaligned that none of its cells can be confident."""
    failed, unknown = chance(calibration.failed, signs) > 1 - MIN_CONFIDENCE, prediction.novelty > MAX_NOVELTY
    bad = [rows for rows in batches if failed[rows].any() or unknown[rows].mean() > MAX_UNKNOWN_SHARE]
    if not bad:
        return None
    rows = np.concatenate(bad)
    depth = float(np.median(prediction.depth[rows]))
    advice = ["Check that both are of the same tissue, and that their feature names and `genome` are right."]
    if depth < FEW_COUNTS:
        found = f"Its median cell has only {depth:.0f} counts in the features that the two share."
        advice[:0] = found, "Remove empty droplets, and pass all genes or peaks rather than a selection."
    elif len(rows) < FEW_CELLS:
        advice.insert(0, f"It has only {len(rows)} cells, which may be too few.")
    where = "" if len(bad) == len(batches) else f" in {len(bad)} of {len(batches)} batches ({len(rows):,} cells)"
    problem = f"The transfer is in doubt{where}: the query fits the reference poorly, so few labels are confident."
    return " ".join([problem, *advice])
