"""Where the reference says that its types should lie in the query."""

from dataclasses import dataclass
from typing import Self

from .._align import Expectation, Mixture
from .._linalg import whitening
from ._prediction import Floats

MAX_SHARE = 0.1
"""No type counts as more than this share of the query in the shift and the slope."""

SLOPE_CERTAINTY = 0.1
"""The weight of the expected slope, which decides where the query has one type."""


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The reference's types, moved only by one shift and one slope.

    The alignment lets each type move to the cells nearest to it, which hides a misfit. This does not.
    """

    to_unit: Floats
    """From the shared coordinates to those of the other fields, in which distances are measured."""
    contrasts: Floats
    """From the middle of the types to each."""
    middle: Floats
    origin: Floats
    """Where the middle would be with no shift."""
    centres: Floats
    """Where the alignment put each type."""
    anchor_supply: float
    """From 0 to 1: how the anchors of a known cell fall where the query's cells outnumber the reference's."""

    @classmethod
    def fit(cls, mixture: Mixture, expected: Expectation, slope: float, nodes_per_cell: float) -> Self:
        """Compare the fitted mixture with the `expected` one, whose `slope` is the first guess."""
        to_unit = whitening(expected.shape)
        known, found = expected.centres @ to_unit, mixture.centres @ to_unit
        average = (weights := expected.weights) @ known
        prior = SLOPE_CERTAINTY * weights @ (known - average).square().sum(1)
        shares = mixture.log_shares.softmax(0).clamp(max=MAX_SHARE)
        shares /= shares.sum()
        known_offsets, found_offsets = known - shares @ known, found - shares @ found
        along, length = (shares @ (known_offsets * offsets).sum(1) for offsets in (found_offsets, known_offsets))
        fitted = max(float((along + prior * slope) / (length + prior).clamp(min=1e-20)), 0.05)
        middle = shares @ found + fitted * (average - shares @ known)
        fields = to_unit, fitted * (known - average), middle, slope * average, found
        unit, contrasts, shifted, origin, centres = (values.cpu().numpy() for values in fields)
        return cls(unit, contrasts, shifted, origin, centres, min(nodes_per_cell, 1) ** 0.5)
