"""The stage that aligns the query with the reference."""

from ._activity import ActivitySpace
from ._alignment import Alignment, Description, smoothed
from ._cca import canonical_vectors
from ._cleaning import cleaned_labels
from ._mixture import Expectation, Mixture, fit_mixture, within_covariance
from ._shift import ShiftEstimator, shift_cells

__all__ = [
    "ActivitySpace",
    "Alignment",
    "Description",
    "Expectation",
    "Mixture",
    "ShiftEstimator",
    "canonical_vectors",
    "cleaned_labels",
    "fit_mixture",
    "shift_cells",
    "smoothed",
    "within_covariance",
]
