"""Label a whole query with one branch, a chunk at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import torch

from .._align import Aligned, Batch
from .._assess import Prediction
from .._embed import Cells
from .._match import Integers
from .._read import Query, Rows, chunks
from .._runtime import Runtime
from ._branch import Branch
from ._tree import to_device
from ._workers import active_client, map_on_workers


def label_query(
    branch: Branch, query: Query, runtime: Runtime, aligned: Aligned | None = None
) -> tuple[Prediction, list[Batch]]:
    """Align each batch, unless fitting just did that for this query, and then label every cell."""
    encode, batches = branch.encoder.of(query, runtime), query.batches
    aligned = aligned or Aligned.of(query, encode, branch.aligner, runtime)
    parts = chunks(query, np.arange(query.n_cells))
    if len(parts) > 1 and (client := active_client()):
        start = partial(Runtime.start, device=str(runtime.device), backend=runtime.backend, seed=runtime.seed)
        work = _Remote(branch, query.without_cells(), batches, aligned.batches, start)
        found = map_on_workers(client, work.on(torch.device("cpu")), query, parts)
    else:
        read = [runtime.index(rows) for rows in chunks(query, np.arange(len(aligned.positions)))]
        unread = chunks(query, np.setdiff1d(np.arange(query.n_cells), aligned.positions))
        parts = chunks(query, aligned.positions) + unread
        encoded = chain(map(aligned.cells.take, read), (encode(query.rows(cells)) for cells in unread))
        found = (
            branch.label(cells, batches[positions], aligned.batches, runtime)
            for cells, positions in zip(encoded, parts, strict=True)
        )

    whole = None
    for cells, part in zip(runtime.track(parts, "Labelling"), found, strict=True):
        whole = whole or part.blank(query.n_cells)
        whole.put(cells, part)
    assert whole is not None
    return whole, aligned.batches


@dataclass(frozen=True, eq=False)
class _Remote:
    """Labels chunks in another process. It travels as plain data, and each worker prepares it at its first chunk."""

    branch: Branch
    query: Query
    batches: Integers
    aligned: list[Batch]
    start: Callable[[], Runtime]

    def on(self, device: torch.device) -> _Remote:
        aligned = [to_device(batch, device) for batch in self.aligned]
        return replace(self, branch=to_device(self.branch, device), aligned=aligned)

    @cached_property
    def _prepared(self) -> tuple[_Remote, Callable[[Rows], Cells], Runtime]:
        runtime = self.start()
        here = self.on(runtime.device)
        return here, here.branch.encoder.of(self.query, runtime), runtime

    @torch.no_grad()
    def __call__(self, rows: Rows, cells: Integers) -> Prediction:
        here, encode, runtime = self._prepared
        return here.branch.label(encode(rows), self.batches[cells], here.aligned, runtime)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_prepared"}
