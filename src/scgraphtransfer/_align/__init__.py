"""The stage that aligns the query with the reference."""

from ._activity import ActivitySpace
from ._alignment import Alignment, Description, smoothed
from ._cca import canonical_vectors
from ._cleaning import cleaned_labels, label_log_likelihoods
from ._displacement import Expectation, fit_mixture
from ._evidence import CountEvidence
from ._mixture import Mixture, within_covariance
from ._second_round import second_round
from ._shift import ShiftEstimator, shift_cells

__all__ = [
    "ActivitySpace",
    "Alignment",
    "CountEvidence",
    "Description",
    "Expectation",
    "Mixture",
    "ShiftEstimator",
    "canonical_vectors",
    "cleaned_labels",
    "fit_mixture",
    "label_log_likelihoods",
    "second_round",
    "shift_cells",
    "smoothed",
    "within_covariance",
]
