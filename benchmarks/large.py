"""Large inputs, made by pooling four real cells of one type and thinning the counts.

They have the sparsity and the types of real data, but cleaner clusters: use them to measure time and memory. Accuracy
on them only guards against regressions.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import gettempdir

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from .tasks import Task, load_task

POOL = 4
"""Real cells in each made cell."""

RARE_SHARE = 0.002
"""The share of the query that its rare type has, if one is asked for."""

CACHE = Path(gettempdir(), "scgraphtransfer-benchmarks")
"""Where the large inputs are kept between runs. All of them take 15 GB."""

_CELLS_PER_CHUNK = 2000


@dataclass(frozen=True)
class Source:
    """The real task that large inputs are made from."""

    task: str
    kept: float
    """The share of a pool's counts that a query cell keeps."""
    rare_type: str


RNA = Source("pbmc_control_to_stimulated", 1 / POOL, "DC")
"""14,053 genes, at the depth of the real cells."""

ATAC = Source("forebrain_atac", 0.7, "Microglia")
"""140,047 peaks, of which a cell has about 4,000."""


def large_task(
    source: Source,
    folder: Path,
    cache: Path,
    *,
    n_query: int,
    n_reference: int | None = None,
    rare: bool = False,
    backed: bool = False,
) -> Task:
    """Make a task of any size from the benchmark in `folder`, or read it from `cache` if it was made before.

    Without `n_reference` the reference is the real one. With `rare`, `source.rare_type` is 0.2% of the query. With
    `backed`, the query's counts stay on disk, in `task.query.filename`.
    """
    real = load_task(folder, source.task)
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"{source.task}_query_{n_query}{'_rare' * rare}.h5ad"
    if not path.exists():
        _write_pools(path, real.query, real.truth, n_query, source.kept, source.rare_type if rare else None)
    query = ad.read_h5ad(path, backed="r" if backed else None)
    task = replace(real, name=path.stem, query=query, truth=query.obs.pop("cell_type").astype(str))
    if n_reference is None:
        return task
    path = cache / f"{source.task}_reference_{n_reference}.h5ad"
    if not path.exists():
        _write_pools(path, real.reference, real.reference.obs["cell_type"], n_reference, 1 / POOL, None)
    return replace(task, reference=ad.read_h5ad(path))


def _write_pools(path: Path, real: ad.AnnData, labels: pd.Series, n_cells: int, kept: float, rare: str | None) -> None:
    rng = np.random.default_rng(list(path.name.encode()))
    codes, types = pd.factorize(labels.astype(str), sort=True)
    made = rng.choice(codes if rare is None else codes[codes != types.get_loc(rare)], n_cells)
    if rare is not None:
        made[rng.choice(n_cells, int(np.ceil(RARE_SHARE * n_cells)), replace=False)] = types.get_loc(rare)
    sizes = np.bincount(codes)
    places = (np.cumsum(sizes) - sizes)[made] + rng.integers(sizes[made], size=(POOL, n_cells))
    members = np.argsort(codes, kind="stable")[places]

    counts = csr_matrix(real.X, dtype=np.int32).sorted_indices()
    obs = pd.DataFrame({"cell_type": pd.Categorical.from_codes(made, types)}, [f"cell{i}" for i in range(n_cells)])
    unfinished = path.with_suffix(".part")
    ad.AnnData(obs=obs, var=real.var).write_h5ad(unfinished)
    with h5py.File(unfinished, "a") as file:
        empty = csr_matrix((0, real.n_vars), dtype=np.float32)
        ad.io.write_elem(file, "X", empty, dataset_kwargs={"indptr_dtype": np.int64})
        for name, dtype in (("data", np.float32), ("indices", np.int32)):
            # Left to itself, h5py would size its chunks for an empty matrix.
            del file["X"][name]
            file["X"].create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(2**16,))
        for start in range(0, n_cells, _CELLS_PER_CHUNK):
            pools = sum(counts[cells] for cells in members[:, start : start + _CELLS_PER_CHUNK])
            pools.data = rng.binomial(pools.data, kept).astype(np.float32)
            pools.eliminate_zeros()
            ad.io.sparse_dataset(file["X"]).append(pools)
    unfinished.replace(path)
