"""Work through chunks of a query on the workers of a `dask.distributed` client."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from .._match import Integers
from .._read import Query, Rows

if TYPE_CHECKING:
    from distributed import Client, Future

CHUNKS_PER_THREAD = 2
"""Chunks in flight for each thread of the cluster: one that it works on, and one that waits."""


def active_client() -> Client | None:
    """Find the client that Dask would use, if there is one and this thread may wait for it."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None  # This is a task itself, and waiting for further ones could block every thread.
    with suppress(ValueError):
        client = distributed.default_client()
        return None if client.asynchronous else client
    return None


def map_on_workers[T](
    client: Client, work: Callable[[Rows, Integers], T], query: Query, chunks: list[Integers]
) -> Iterator[T]:
    """Yield `work(rows, cells)` for each chunk of cells, in order. `work` is sent to each worker once."""
    from dask import delayed

    def send(value: object, *, to_all: bool = False) -> Future:
        return client.scatter([value], broadcast=to_all, hash=False)[0]

    client.wait_for_workers(1)
    task = partial(delayed(_apply), send(work, to_all=True))
    pending: deque[Future] = deque()
    try:
        for cells in chunks:
            pending.append(client.compute(task(query.rows_on_worker(cells, send), cells)))
            while len(pending) >= max(CHUNKS_PER_THREAD * sum(client.nthreads().values()), 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        client.cancel(list(pending))


def _apply[T](work: Callable[[Rows, Integers], T], rows: Rows, cells: Integers) -> T:
    return work(rows, cells)
