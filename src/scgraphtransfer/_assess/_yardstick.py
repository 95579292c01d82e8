"""Where the reference says that its types should lie in the query."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._align import Expectation, Mixture
from .._embed import type_weights
from .._linalg import whitening
from .._match import Integers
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
        """Put the `expected` types, at the expected `slope` and with no shift, beside those of the fitted mixture."""
        to_unit = whitening(expected.shape)
        known, found = expected.centres @ to_unit, mixture.centres @ to_unit
        average = expected.weights @ known
        fields = to_unit, slope * (known - average), slope * average, slope * average, found
        unit, contrasts, middle, origin, centres = (values.cpu().numpy() for values in fields)
        return cls(unit, contrasts, middle, origin, centres, min(nodes_per_cell, 1) ** 0.5)

    def for_batch(self, offsets: Floats, shares: Floats, sizes: Integers) -> Self:
        """Find the shift and the slope of a batch of these `shares`, whose types lie `offsets` from the fitted ones."""
        found = self.centres + offsets @ self.to_unit
        shares = (shares + 1e-6).clip(max=MAX_SHARE)
        shares /= shares.sum()
        prior = SLOPE_CERTAINTY * type_weights(sizes.astype(np.float32)) @ np.square(self.contrasts).sum(1)
        known = self.contrasts - shares @ self.contrasts
        along, length = (shares @ (known * other).sum(1) for other in (found - shares @ found, known))
        contrasts = max(float((along + prior) / max(length + prior, 1e-20)), 0.05) * self.contrasts
        return replace(self, contrasts=contrasts, middle=shares @ (found - contrasts), centres=found)
