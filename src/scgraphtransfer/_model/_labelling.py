"""Label a whole sample with one branch, a chunk at a time."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from .._align import shift_cells
from .._assess import Prediction
from .._embed import Cells
from .._graph import Neighbors
from .._match import Integers
from .._read import Query, chunks
from .._runtime import Runtime
from ._branch import Branch


@dataclass(frozen=True, eq=False)
class Head:
    """A head start: what fitting found that predicting on the same query would find again."""

    positions: Integers
    prediction: Prediction
    shifts: Tensor
    neighbors: Neighbors


def label_sample(branch: Branch, query: Query, runtime: Runtime, head: Head | None = None) -> Prediction:
    """Estimate the shift of each batch once, and then label every cell that `head` lacks."""
    for_shift, batches = shift_cells(query.n_cells, query.side.batches, runtime)
    remaining = np.arange(query.n_cells) if head is None else np.setdiff1d(np.arange(query.n_cells), head.positions)
    if head is not None and not len(remaining) and (np.diff(head.positions) > 0).all():
        return head.prediction

    encode = branch.encoder.of(query, runtime)
    if head is None:
        sample = Cells.join([encode(query.rows(cells)) for cells in chunks(query, for_shift)])
        shifts = branch.shift(sample, batches[for_shift], batches.max() + 1)
    else:
        shifts = head.shifts

    whole = None if head is None else head.prediction.blank(query.n_cells)
    if whole is not None and head is not None:
        whole.put(head.positions, head.prediction)
    for cells in runtime.track(chunks(query, remaining), "Labelling"):
        part = branch.label(encode(query.rows(cells)).shifted(shifts[runtime.index(batches[cells])]), runtime)
        whole = whole or part.blank(query.n_cells)
        whole.put(cells, part)
    assert whole is not None
    return whole
