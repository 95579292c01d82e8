"""Harder and broken versions of the benchmark's tasks, and further tasks made by crossing their sides."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from scipy.sparse import csr_matrix
from sklearn.decomposition import TruncatedSVD
from sklearn.neighbors import kneighbors_graph

from .tasks import Task, find_task

CROSSED = {
    "pbmc_stimulated_to_3k": ("pbmc_3k_to_stimulated:query", "pbmc_3k_to_stimulated:reference"),
    "pbmc_3k_to_sorted": ("pbmc_sorted_to_3k:query", "pbmc_sorted_to_3k:reference"),
    "pbmc_3k_to_12k": ("pbmc_12k_to_3k:query", "pbmc_12k_to_3k:reference"),
    "pancreas_smartseq_to_indrop": ("pancreas_indrop_to_smartseq:query", "pancreas_indrop_to_smartseq:reference"),
    "pancreas_mouse_to_smartseq": ("pancreas_mouse_to_human:reference", "pancreas_indrop_to_smartseq:query"),
    "pbmc_12k_to_blood_atac": ("pbmc_12k_to_3k:reference", "blood_atac:query"),
    "pbmc_stimulated_to_blood_atac": ("pbmc_3k_to_stimulated:query", "blood_atac:query"),
}
"""The side of a task that serves as the reference, and the one that serves as the query."""

OTHER_TISSUES = {
    "pancreas_smartseq_to_pbmc_3k": ("pancreas_indrop_to_smartseq:query", "pbmc_12k_to_3k:query"),
    "pancreas_to_pbmc_stimulated": ("pancreas_human_to_mouse:reference", "pbmc_control_to_stimulated:query"),
    "pbmc_to_pancreas": ("pbmc_3k_to_indrops:reference", "pancreas_mouse_to_human:query"),
    "cortex_to_pancreas": ("cortex_atac:reference", "pancreas_human_to_mouse:query"),
    "pancreas_to_cortex": ("pancreas_mouse_to_human:reference", "cortex_atac:reference"),
    "pancreas_to_blood_atac": ("pancreas_indrop_to_smartseq:query", "blood_atac_small:query"),
    "cortex_to_blood_atac": ("cortex_atac:reference", "blood_atac_small:query"),
    "pbmc_to_forebrain_atac": ("blood_atac:reference", "forebrain_atac:query"),
    "pancreas_to_cortex_atac": ("pancreas_mouse_to_human:reference", "cortex_atac_small:query"),
    "gastrula_to_pbmc": ("gastrula_halves:reference", "pbmc_12k_to_3k:query"),
    "muscularis_to_pancreas": ("muscularis_ko_to_wt:reference", "pancreas_human_to_mouse:query"),
    "kidney_to_hypothalamus": ("kidney_nuclei_to_cells:reference", "hypothalamus_merfish:query"),
    "liver_to_kidney": ("liver_fetal_stages:reference", "kidney_cells_to_nuclei:query"),
}

MAX_POOL = 200
"""Cells that are summed into one."""

_load = cache(find_task)


def crossed(folder: Path, name: str) -> Task:
    """Make one of the tasks in `CROSSED` or `OTHER_TISSUES`."""
    sides = []
    for source in (CROSSED | OTHER_TISSUES)[name]:
        task_name, side = source.split(":")
        task = _load(folder, task_name)
        cells, labels = (
            (task.query, task.truth) if side == "query" else (task.reference, task.reference.obs["cell_type"])
        )
        cells = ad.AnnData(cells.X, obs=pd.DataFrame(index=cells.obs_names), var=cells.var)
        sides.append((cells, labels.astype(str).str.replace(r"Mono$", "monocyte", regex=True)))
    (reference, labels), (query, truth) = sides
    reference.obs["cell_type"] = labels.astype("category")
    genome = task.genome if side == "query" else None
    return Task(name, "atac" if genome else "rna", reference, query, truth, genome)


def atac_to_atac(folder: Path) -> Iterator[Task]:
    """Make tasks with a reference of peaks: each sample of marrow labels the other, and half the forebrain the rest."""
    marrow, forebrain = (ad.read_h5ad(folder / "data" / f"{name}_atac.h5ad") for name in ("bmmc", "forebrain"))
    for name, cells, is_reference, genome in (
        ("marrow_peaks", marrow, (marrow.obs["batch"] == "BMMC_D5T1").to_numpy(), "hg19"),
        ("marrow_back_peaks", marrow, (marrow.obs["batch"] == "BMMC_D6T1").to_numpy(), "hg19"),
        ("forebrain_peaks", forebrain, np.arange(forebrain.n_obs) % 2 == 0, "mm10"),
    ):
        reference, query = cells[is_reference].copy(), cells[~is_reference]
        truth = query.obs["cell_type"].astype(str)
        yield Task(name, "atac", reference, ad.AnnData(query.X.copy(), obs=query.obs[[]], var=query.var), truth, genome)


def types_of(task: Task, at_least: float) -> Iterator[str]:
    """List the query's known types with at least so many cells, the largest first."""
    sizes = task.truth[task.known].value_counts()
    yield from sizes.index[sizes >= at_least]


def commonest_types(task: Task) -> list[str]:
    """List the three commonest known types of 20 cells and 2% to 60% of the query, if the reference can spare one."""
    if task.group not in ("rna", "atac") or task.reference.obs["cell_type"].nunique() < 3:
        return []
    n_cells = len(task.truth)
    return [label for label in types_of(task, max(20, 0.02 * n_cells)) if (task.truth == label).mean() <= 0.6][:3]


def without_type(task: Task, label: str) -> Task:
    """Remove a type from the reference."""
    return replace(task, reference=task.reference[task.reference.obs["cell_type"] != label].copy())


def only_type(task: Task, label: str) -> Task:
    """Keep one type in the query."""
    return take(task, np.flatnonzero(task.truth == label))


def mostly_type(task: Task, label: str, share: float, seed: int = 0) -> Task:
    """Keep as many of the query's cells as leave one type with this share."""
    rng, is_type = np.random.default_rng(seed), (task.truth == label).to_numpy()
    ours, others = rng.permutation(np.flatnonzero(is_type)), rng.permutation(np.flatnonzero(~is_type))
    others = others[: int(len(ours) * (1 - share) / share)]
    return take(task, np.sort([*ours[: round(len(others) * share / (1 - share))], *others]))


def own_peaks(task: Task, share: float) -> Task:
    """Keep at most this share of the peaks, the most open in the query, as if they had been called on it."""
    n_open = csr_matrix(task.query.X).getnnz(0) + np.random.default_rng(0).random(task.query.n_vars)
    return replace(task, query=task.query[:, n_open >= max(np.quantile(n_open, 1 - share), 1)].copy())


def few_cells(task: Task, n_cells: int, seed: int = 0) -> Task:
    """Keep a random part of the query."""
    return take(task, np.sort(np.random.default_rng(seed).permutation(task.query.n_obs)[:n_cells]))


def thinned(task: Task, depth: float) -> Task:
    """Thin the query's counts to this mean for each cell."""
    return replace(task, query=thin(task.query, depth))


def thin(adata: ad.AnnData, depth: float) -> ad.AnnData:
    """Thin counts to this mean for each cell."""
    counts = csr_matrix(adata.X).sorted_indices()
    kept = min(depth * adata.n_obs / counts.data.sum(), 1)
    counts.data = np.random.default_rng(0).binomial(counts.data.astype(int), kept).astype(np.float32)
    counts.eliminate_zeros()
    return ad.AnnData(counts, obs=adata.obs, var=adata.var)


def pooled(task: Task, size: int) -> Task:
    """Sum query cells of one type, each used once, as a stand-in for deeper data."""
    order = np.random.default_rng(0).permutation(task.query.n_obs)
    by_type = [order[task.truth.to_numpy()[order] == label] for label in task.truth.unique()]
    members = np.concatenate([cells[: len(cells) // size * size] for cells in by_type]).reshape(-1, size)
    first = take(task, members[:, 0])
    first.query.X = sum(csr_matrix(task.query.X)[cells] for cells in members.T)
    return first


def deepened(task: Task, n_peaks: int, seed: int = 0) -> Task:
    """Add to each query cell random others of its type, until it has about so many open peaks, or all of them."""
    rng, counts = np.random.default_rng(seed), csr_matrix(task.query.X, dtype=np.float32)
    pools = np.empty(task.query.n_obs, dtype=object)
    for cells in task.truth.reset_index(drop=True).groupby(task.truth.to_numpy()).indices.values():
        closed = np.cumprod(np.tile(1 - counts[cells].getnnz(0) / len(cells), (min(len(cells), MAX_POOL), 1)), axis=0)
        n_others = min(np.searchsorted((1 - closed).sum(1), n_peaks), len(closed) - 1)
        for cell in cells:
            pools[cell] = [cell, *rng.choice(cells[cells != cell], n_others, replace=False)]
    starts = np.cumsum([0, *map(len, pools)])
    members = csr_matrix((np.ones(starts[-1], np.float32), np.concatenate(pools), starts), (len(pools),) * 2)
    return replace(task, query=ad.AnnData(members @ counts, obs=task.query.obs, var=task.query.var))


def shuffled_genes(task: Task) -> Task:
    """Give the reference's genes each other's names."""
    reference = task.reference[:, np.random.default_rng(0).permutation(task.reference.n_vars)].copy()
    reference.var = task.reference.var
    return replace(task, reference=reference)


def wrong_labels(task: Task, share: float, seed: int) -> Task:
    """Change a share of the reference's labels to another type at random."""
    rng, reference = np.random.default_rng(seed), task.reference.copy()
    labels = reference.obs["cell_type"].cat
    codes, changed = labels.codes.to_numpy(copy=True), rng.permutation(reference.n_obs)[: int(share * reference.n_obs)]
    codes[changed] = (codes[changed] + rng.integers(1, len(labels.categories), len(changed))) % len(labels.categories)
    reference.obs["cell_type"] = pd.Categorical.from_codes(codes, labels.categories)
    return replace(task, reference=reference)


def placeholder(task: Task, share: float, seed: int) -> Task:
    """Call a share of the reference's cells "Other"."""
    reference = task.reference.copy()
    hidden = np.random.default_rng(seed).random(reference.n_obs) < share
    reference.obs["cell_type"] = reference.obs["cell_type"].astype(str).mask(hidden, "Other").astype("category")
    return replace(task, reference=reference)


def equal_types(task: Task, n_cells: int, seed: int) -> Task:
    """Keep at most so many reference cells of each type."""
    kept = task.reference.obs.sample(frac=1, random_state=seed).groupby("cell_type", observed=True).head(n_cells)
    return replace(task, reference=task.reference[kept.index].copy())


def profiles(task: Task, n_profiles: int) -> Task:
    """Pool each type of the reference into so many profiles."""
    pools = task.reference.obs.assign(pool=np.arange(task.reference.n_obs) % n_profiles)
    pools = pools.groupby(["cell_type", "pool"], observed=True)
    members = csr_matrix(pd.get_dummies(pools.ngroup(), dtype=np.float32).T)
    obs = pools.size().index.to_frame(index=False).rename(index=str)[["cell_type"]]
    return replace(task, reference=ad.AnnData(members @ task.reference.X, obs=obs, var=task.reference.var))


def with_droplets(task: Task, seed: int) -> Task:
    """Add as many empty droplets as there are cells, each with about 33 counts from the query's pool."""
    rng, pool = np.random.default_rng(seed), np.asarray(task.query.X.sum(0), float).ravel()
    rows = np.repeat(np.arange(task.query.n_obs), rng.lognormal(3.5, 1, task.query.n_obs).astype(int) + 1)
    places = rows, rng.choice(len(pool), len(rows), p=pool / pool.sum())
    counts = csr_matrix((np.ones(len(rows), np.float32), places), task.query.shape)
    return joined(task, ad.AnnData(counts, var=task.query.var))


def with_doublets(task: Task, share: float) -> Task:
    """Add this share of sums of two cells of different types, whose truth is "doublet"."""
    pairs, truth = (
        np.random.default_rng(0).integers(task.query.n_obs, size=(2, task.query.n_obs)),
        task.truth.to_numpy(),
    )
    first, second = pairs[:, truth[pairs[0]] != truth[pairs[1]]][:, : int(share * len(truth))]
    both = joined(task, ad.AnnData(task.query.X[first] + task.query.X[second], var=task.query.var))
    return replace(both, truth=both.truth.replace("not scored", "doublet"))


def smoothed(task: Task) -> Task:
    """Replace the query's counts by log values that were twice averaged over 15 neighbours."""
    query = task.query.copy()
    query.X = csr_matrix(query.X, dtype=np.float32)
    sc.pp.normalize_total(query, target_sum=1e4)
    sc.pp.log1p(query)
    graph = kneighbors_graph(TruncatedSVD(20, random_state=0).fit_transform(query.X), 15, include_self=True) / 15
    query.X = (graph @ (graph @ query.X)).astype(np.float32)
    return replace(task, query=query)


def joined(task: Task, other: ad.AnnData) -> Task:
    """Append cells that are not scored to the query, on the genes that both have. `obs["study"]` tells them apart."""
    parts = [ad.AnnData(part.X, var=part.var[[]]) for part in (task.query, other)]
    query = ad.concat(parts, label="study", index_unique="-")
    return replace(task, query=query, truth=pd.Series([*task.truth, *["not scored"] * other.n_obs], query.obs_names))


def take(task: Task, cells: np.ndarray) -> Task:
    """Select cells of the query."""
    return replace(task, query=task.query[cells].copy(), truth=task.truth.iloc[cells])
