"""What is found for each cell."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .._match import Integers

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Prediction:
    """Arrays with one row for each cell, on the host."""

    probabilities: Floats
    novelty: Floats
    embedding: Floats
    position: Floats
    """The coordinates in which the cell finds its neighbours."""
    shared: Floats
    """The coordinates that it shares with the reference."""
    density: Floats
    weight: Floats
    anchors: Floats
    depth: Floats
    marker_lead: Floats
    """How much better the cell fits its type's markers than any other's, or 0 where there are none."""

    @classmethod
    def from_tensors(cls, **fields: Tensor) -> Self:
        """Bring results back from the device."""
        return cls(**{name: values.cpu().numpy() for name, values in fields.items()})

    def blank(self, n_cells: int) -> Self:
        """Make zeros of the same form, for some number of cells."""
        return type(self)(*(np.zeros((n_cells, *values.shape[1:]), values.dtype) for values in vars(self).values()))

    def put(self, rows: Integers, part: Self) -> None:
        """Fill some rows."""
        for name, values in vars(part).items():
            getattr(self, name)[rows] = values
