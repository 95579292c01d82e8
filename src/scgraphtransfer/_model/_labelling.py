"""Label a whole sample with one branch, a chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from .._align import shift_cells
from .._assess import Prediction
from .._embed import Cells
from .._graph import Neighbors
from .._match import Integers
from .._read import Query, Rows, chunks
from .._runtime import Runtime
from ._branch import Branch
from ._tree import to_device
from ._workers import active_client, map_on_workers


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

    parts = chunks(query, remaining)
    if len(parts) > 1 and (client := active_client()):
        start = partial(Runtime.start, device=str(runtime.device), backend=runtime.backend, seed=runtime.seed)
        work = _Remote(to_device(branch, torch.device("cpu")), query.without_cells(), shifts.cpu(), batches, start)
        found = map_on_workers(client, work, query, parts)
    else:
        found = (_label(branch, encode, shifts, batches, runtime, query.rows(cells), cells) for cells in parts)

    whole = None if head is None else head.prediction.blank(query.n_cells)
    if whole is not None and head is not None:
        whole.put(head.positions, head.prediction)
    for cells, part in zip(runtime.track(parts, "Labelling"), found, strict=True):
        whole = whole or part.blank(query.n_cells)
        whole.put(cells, part)
    assert whole is not None
    return whole


@torch.no_grad()
def _label(
    branch: Branch,
    encode: Callable[[Rows], Cells],
    shifts: Tensor,
    batches: Integers,
    runtime: Runtime,
    rows: Rows,
    cells: Integers,
) -> Prediction:
    return branch.label(encode(rows).shifted(shifts[runtime.index(batches[cells])]), runtime)


@dataclass(frozen=True, eq=False)
class _Remote:
    """Labels chunks in another process. It travels as plain data, and each worker prepares it at its first chunk."""

    branch: Branch
    query: Query
    shifts: Tensor
    batches: Integers
    start: Callable[[], Runtime]

    @cached_property
    def _prepared(self) -> Callable[[Rows, Integers], Prediction]:
        runtime = self.start()
        branch = to_device(self.branch, runtime.device)
        encode = branch.encoder.of(self.query, runtime)
        return partial(_label, branch, encode, self.shifts.to(runtime.device), self.batches, runtime)

    def __call__(self, rows: Rows, cells: Integers) -> Prediction:
        return self._prepared(rows, cells)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}
