"""Each type's markers, and how well cells fit them with no shift."""

from ._accessibility import direction_fit
from ._expression import Markers, marker_prior

__all__ = ["Markers", "direction_fit", "marker_prior"]
