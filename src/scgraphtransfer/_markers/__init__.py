"""Each type's markers, and how well cells fit them with no shift."""

from ._expression import Markers, marker_prior

__all__ = ["Markers", "marker_prior"]
