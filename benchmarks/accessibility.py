"""Score ATAC queries of other compositions, depths and forms."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import anndata as ad
import muon
import pandas as pd

import scgraphtransfer as sgt

from . import variations as vary
from .command import Row, run_sections
from .routes import routes_of_each_type
from .scoring import score
from .tasks import Task, find_task, list_tasks
from .trials import transfer

ONE_FOR_EACH_TISSUE = ("blood_atac", "cortex_atac", "forebrain_atac")

DEPTHS = (500, 2000, 5000)

CALLED_SHARE = 0.45
"""Of the peaks, in a sorted sample that has its own."""


def compositions(folder: Path, seed: int) -> Iterator[Row]:
    """Mean accuracy over the types of 50 cells or more, in queries that each dominates."""
    for name in (*ONE_FOR_EACH_TISSUE, "hspc_atac_from_bulk"):
        task = find_task(folder, name)
        balanced = _scores(task, seed)["accuracy"]
        for label in vary.types_of(task, 50):
            alone = vary.only_type(task, label)
            queries = {
                "90% one type": vary.mostly_type(task, label, 0.9, seed),
                "one type": alone,
                "one type, own peaks": vary.own_peaks(alone, CALLED_SHARE),
            }
            found = {kind: _scores(query, seed)["accuracy"] for kind, query in queries.items()}
            yield {"task": name, "balanced": balanced} | found


def by_type(folder: Path, seed: int) -> Iterator[Row]:
    """Mean accuracy over the types of 50 cells or more, by each route."""
    for name in ONE_FOR_EACH_TISSUE:
        yield from routes_of_each_type(find_task(folder, name), seed)


def depths(folder: Path, seed: int) -> Iterator[Row]:
    """Cells pooled within their types. Pools overlap and hide wrong labels, so this is only a guard."""
    for name in ("blood_atac", "forebrain_atac"):
        task = find_task(folder, name)
        for peaks, query in {"as they are": task, **{n: vary.deepened(task, n, seed) for n in DEPTHS}}.items():
            scores = _scores(query, seed)
            yield {"task": name, "peaks": str(peaks), "accuracy": scores["accuracy"], "unknown": scores["unknown"]}


def forms(folder: Path, seed: int) -> Iterator[Row]:
    """Accuracy with each network, with muon's LSI as `use_rep`, and with gene activity alone as the query."""
    tasks = list_tasks(folder)
    for name in (*tasks.index[tasks["group"] == "atac"], "hspc_atac_from_bulk"):
        task = find_task(folder, name)
        embedded = task.query[:, task.query.X.getnnz(0) > 0].copy()
        muon.atac.pp.tfidf(embedded)
        muon.atac.tl.lsi(embedded, n_comps=30)
        task.query.obsm["X_lsi"] = embedded.obsm["X_lsi"][:, 1:]
        activity = sgt.pp.gene_activity(task.query, genome=task.genome)
        bare = ad.AnnData(activity.X, obs=activity.obs[[]], var=activity.var[[]])
        found = {
            "hyganno": _scores(task, seed),
            "scgcn": _scores(task, seed, method="scgcn"),
            "use_rep": _scores(task, seed, use_rep="X_lsi"),
            "activity": _scores(replace(task, query=bare), seed),
        }
        for metric in ("accuracy", "macro_f1"):
            yield {"metric": metric, "task": name} | {form: scores[metric] for form, scores in found.items()}


def naive_cd8(folder: Path, seed: int) -> Iterator[Row]:
    """What the naive CD8 T cells of bone marrow are called."""
    marrow = ad.read_h5ad(folder / "data" / "bmmc_atac.h5ad")
    is_naive = (marrow.obs["cell_type_fine"] == "19_CD8.N").to_numpy()
    for name in ("blood_atac", "pbmc_sorted_to_3k"):
        query = ad.AnnData(marrow.X, var=marrow.var)
        task = Task(name, "atac", find_task(folder, name).reference, query, pd.Series(), "hg19")
        found = transfer(task, seed)[is_naive]
        as_cd4 = found["label"] == "CD4 T"
        yield {
            "reference of": name,
            "cells": len(found),
            "CD8 T": (found["label"] == "CD8 T").sum(),
            "CD4 T": as_cd4.sum(),
            "confident CD4 T": (as_cd4 & (found["reliability"] == "confident")).sum(),
        }


def _scores(task: Task, seed: int, **options: object) -> dict[str, float]:
    return score(task, transfer(task, seed, **options))


if __name__ == "__main__":
    run_sections("benchmarks.accessibility", __doc__, [compositions, by_type, depths, forms, naive_cd8])
