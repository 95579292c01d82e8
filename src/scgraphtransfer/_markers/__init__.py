"""Each type's markers, and how well cells fit them with no shift."""

from ._accessibility import direction_fit
from ._evidence import (
    MIN_EXPECTED_CELLS,
    MIN_SUPPORT,
    SMALL_TYPE,
    Floats,
    Panel,
    is_measured,
    n_markers,
    of_the_others,
    own_markers,
    top_genes,
)
from ._expression import Markers, marker_prior

__all__ = [
    "MIN_EXPECTED_CELLS",
    "MIN_SUPPORT",
    "SMALL_TYPE",
    "Floats",
    "Markers",
    "Panel",
    "direction_fit",
    "is_measured",
    "marker_prior",
    "n_markers",
    "of_the_others",
    "own_markers",
    "top_genes",
]
