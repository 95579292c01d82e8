"""Time large transfers beside other tools. Each runs in a process of its own, after a small warm-up."""

import resource
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import psutil
import torch

import scgraphtransfer as sgt
from scgraphtransfer._graph import cell_graph, nearest

from . import peers
from .command import Row, run_sections
from .large import ATAC, CACHE, RNA, Source, large_task
from .tasks import list_tasks, load_task
from .trials import Method, transfer, trial
from .usage import measure
from .variations import few_cells

WARM_UP_CELLS = 500
RECALL_CELLS = 2000


def small(folder: Path, seed: int) -> Iterator[Row]:
    """The same-species rna tasks. Seconds are their sum, and accuracy their mean."""
    table = list_tasks(folder)
    tasks = [task for name in table.index[table["group"] == "rna"] if (task := load_task(folder, name)).same_species]
    for method in (transfer, peers.harmony, peers.celltypist, peers.seurat):
        with warnings.catch_warnings(action="ignore"):
            _, *rows = (trial(method, task, seed) for task in [tasks[0], *tasks])
        seconds, accuracy = (sum(row[key] for row in rows) for key in ("seconds", "accuracy"))
        yield {"method": method.__name__, "seconds": seconds, "accuracy": accuracy / len(rows)}


def rna(folder: Path, seed: int) -> Iterator[Row]:
    """A reference of 50,000 cells and a query of 100,000."""
    for method in (transfer, peers.harmony):
        yield {"method": method.__name__} | _apart(method, RNA, folder, seed, n_query=100_000, n_reference=50_000)


def atac(folder: Path, seed: int) -> Iterator[Row]:
    """Queries of 140,047 peaks. The other tools only embed them. A dash is a tool that ran out of memory."""
    for n_cells in (50_000, 100_000):
        for method in (transfer, peers.muon_lsi, peers.snapatac2_spectral):
            row = {"cells": f"{n_cells:,}", "method": method.__name__}
            yield row | _apart(method, ATAC, folder, seed, n_query=n_cells)


def growth(folder: Path, seed: int) -> Iterator[Row]:
    """Time against size, and a fit on a sample against one on all cells. One type is 0.2% of each query."""
    for kind, source in (("rna", RNA), ("atac", ATAC)):
        on_all = partial(transfer, recipe=sgt.Recipe.tuned(kind).replace(max_query_cells=None))
        for n_cells, fit, method in (
            (10_000, "all", transfer),
            (100_000, "sample", transfer),
            (100_000, "all", on_all),
        ):
            row = {"query": kind, "cells": f"{n_cells:,}", "fit on": fit}
            yield row | _apart(method, source, folder, seed, n_query=n_cells, rare=True)


def million(folder: Path, seed: int) -> Iterator[Row]:
    """A million RNA cells, read from disk."""
    yield {"method": "transfer"} | _apart(transfer, RNA, folder, seed, n_query=1_000_000, backed=True)


def workers(folder: Path, seed: int) -> Iterator[Row]:
    """100,000 RNA cells from disk on two Dask workers against the same in memory, and the cell graph's recall."""
    from distributed import Client

    in_memory, on_disk = (large_task(RNA, folder, CACHE, n_query=100_000, backed=backed) for backed in (False, True))
    expected = transfer(in_memory, seed)["label"]
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        found, usage = measure(partial(transfer, on_disk, seed))

    points = torch.nn.functional.normalize(torch.from_numpy(in_memory.query.obsm["X_sgt"]))
    k = sgt.Recipe().n_neighbors
    exact = nearest(points[:RECALL_CELLS], points, k).edges()
    recall = (cell_graph(points, k)[:RECALL_CELLS] * exact).nnz / (RECALL_CELLS * (k - 1))
    yield {"method": "transfer", "agreement": (found["label"] == expected).mean(), "recall": recall} | usage


def _apart(method: Method, source: Source, folder: Path, seed: int, **size: int) -> Row:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        try:
            row = pool.submit(_run, method, source, folder, seed, size).result()
        except MemoryError, BrokenProcessPool:  # Compiled code ends its process when it gets no memory.
            row = {}
    print(getattr(method, "__name__", "transfer"), size, row, file=sys.stderr)
    return row


def _run(method: Method, source: Source, folder: Path, seed: int, size: dict[str, int]) -> Row:
    warnings.simplefilter("ignore")
    # With a limit, a tool that needs too much gets an error before the system has to stop something.
    resource.setrlimit(resource.RLIMIT_DATA, (int(0.9 * psutil.virtual_memory().available),) * 2)
    task, real = large_task(source, folder, CACHE, **size), load_task(folder, source.task)
    method(few_cells(replace(real, reference=real.reference.copy()), WARM_UP_CELLS), seed)
    found, usage = measure(partial(method, task, seed))
    if found is None:
        return usage
    right, rare = found["label"].astype(str) == task.truth, task.truth == source.rare_type
    scores = {"accuracy": right.mean(), "rare type's recall": right[rare].mean()}
    if "reliability" in found:
        scores["unknown"] = (found["reliability"] == "unknown").mean()
    return usage | scores


if __name__ == "__main__":
    run_sections("benchmarks.scale", __doc__, [small, rna, atac, growth, million, workers], seeds=[0])
