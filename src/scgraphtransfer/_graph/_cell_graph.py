"""The graph of all of a query's cells, which users cluster and lay out."""

import os
import subprocess
import sys

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from . import _faiss_search
from ._neighbors import nearest

EXACT_CELLS = 20_000
"""Up to this many cells, a CPU finds exact neighbours about as quickly as approximate ones."""


def cell_graph(points: Tensor, k: int) -> csr_array:
    """Link two cells if either is among the other's `k` nearest: approximately, for many cells on a CPU."""
    if points.device.type == "cpu" and len(points) > EXACT_CELLS:
        edges = approximate_edges(points, k)
    else:
        edges = nearest(points, points, k).edges()
    edges = edges.maximum(edges.T)
    return edges - edges * eye_array(len(points), dtype=edges.dtype, format="csr")


def approximate_edges(points: Tensor, k: int) -> csr_array:
    """Mark about the `k` nearest of each point among all of them, itself included."""
    search = subprocess.run(
        [sys.executable, "-P", _faiss_search.__file__, str(points.shape[1]), str(k)],
        input=(points - points.mean(0)).numpy().tobytes(),
        capture_output=True,
        env=os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads()), "PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if search.returncode:
        output = search.stderr.decode(errors="replace")
        raise RuntimeError(f"The search for neighbours with faiss ended with status {search.returncode}.\n{output}")
    neighbors = np.frombuffer(search.stdout, np.int32).reshape(len(points), k)
    found = neighbors >= 0
    starts = np.concatenate([[0], np.cumsum(found.sum(1))]).astype(np.int32)
    edges = csr_array((np.ones(starts[-1], np.float32), neighbors[found], starts), shape=(len(points), len(points)))
    edges.sort_indices()
    return edges
