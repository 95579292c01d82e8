"""Tell the user when a whole transfer has failed, and the likely cause."""

import numpy as np

from .._match import Integers
from .._reliability import MIN_CONFIDENCE, known_ceiling
from ._prediction import Prediction
from ._verdict import Verdict

FEW_COUNTS = 30
"""A failure is put down to depth if the median cell has fewer counts than this in the shared features..."""

FEW_CELLS = 50
"""...and else to size if the query has fewer cells than this."""

FEW_CONFIDENT = 0.1
"""A batch has failed if less than this share of its cells are confident, either because they seem new..."""

MIN_LEAD = 0.5
"""...or as their mean confidence is less than this share of the way from a guess to certainty."""


def doubt(prediction: Prediction, batches: list[Integers], *, may_be_activity: bool = False) -> str | None:
    """Describe what is wrong, if a batch has failed. It changes no cell's result."""
    guess = 1 / prediction.probabilities.shape[1]
    confidence = Verdict.calibrated(prediction).confidence
    seems_new = known_ceiling(prediction.novelty) < MIN_CONFIDENCE
    bad = [
        rows
        for rows in batches
        if (confidence[rows] >= MIN_CONFIDENCE).mean() < FEW_CONFIDENT
        and (seems_new[rows].mean() > 1 - FEW_CONFIDENT or confidence[rows].mean() < guess + MIN_LEAD * (1 - guess))
    ]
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
    if may_be_activity:
        advice.append("If the values are gene activity from ATAC, pass `query_kind='activity'`.")
    where = "" if len(bad) == len(batches) else f" in {len(bad)} of {len(batches)} batches ({len(rows):,} cells)"
    problem = f"The transfer is in doubt{where}: the query fits the reference poorly, so few labels are confident."
    return " ".join([problem, *advice])
