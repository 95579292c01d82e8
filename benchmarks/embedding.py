"""Compare `X_sgt` with the usual embeddings."""

from collections.abc import Iterator
from pathlib import Path

import anndata as ad
import muon as mu
import numpy as np
import pandas as pd
import scanpy as sc
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import scgraphtransfer as sgt

from .command import Row, run_sections
from .tasks import Task, load_task
from .trials import transfer

LINEAGE = ("HSC", "CMP/LMPP", "GMP", "CD14 Mono")


def structure(folder: Path, seed: int) -> Iterator[Row]:
    """On blood_atac: silhouette by true type, a vote for naive or memory CD4 T cells, and mixing of the sides."""
    task = load_task(folder, "blood_atac")
    transfer(task, seed)
    cells = pd.read_csv(folder / "labels" / "blood_atac.tsv.gz", sep="\t").query("side == 'query'")["cell"]
    fine = ad.read_h5ad(folder / "data" / "bmmc_atac.h5ad", backed="r").obs["cell_type_fine"][cells].to_numpy(str)
    cd4, memory = np.char.find(fine, "CD4.") >= 0, np.char.find(fine, "CD4.M") >= 0
    sides = np.repeat(["reference", "query"], [task.reference.n_obs, task.query.n_obs])

    joint = np.vstack([task.reference.obsm["X_sgt"], task.query.obsm["X_sgt"]])
    for name, points in (("X_sgt", joint), ("LSI 2 to 30", _lsi(task)), ("PCA of genes", _joint_pca(task, seed))):
        query = points[-task.query.n_obs :]
        yield {
            "embedding": name,
            "silhouette": sgt.metrics.silhouette_width(query, task.truth),
            "naive or memory": cross_val_score(KNeighborsClassifier(15), query[cd4], memory[cd4]).mean(),
            "mixing": sgt.metrics.batch_mixing_entropy(points, sides) if len(points) == len(sides) else np.nan,
        }


def pseudotime(folder: Path, seed: int) -> Iterator[Row]:
    """Median diffusion pseudotime on `X_sgt` in marrow_atac_new_progenitors, from the most central stem cell."""
    task = load_task(folder, "marrow_atac_new_progenitors")
    transfer(task, seed)
    query, stem = task.query, np.flatnonzero(task.truth == LINEAGE[0])
    points = query.obsm["X_sgt"][stem]
    query.uns["iroot"] = stem[np.linalg.norm(points - points.mean(0), axis=1).argmin()]
    sc.pp.neighbors(query, use="obsm.X_sgt")
    sc.tl.diffmap(query)
    sc.tl.dpt(query)
    yield {"embedding": "X_sgt"} | query.obs["dpt_pseudotime"].groupby(task.truth).median()[[*LINEAGE]].to_dict()


def _lsi(task: Task) -> np.ndarray:
    peaks = task.query.copy()
    mu.atac.pp.tfidf(peaks)
    mu.atac.tl.lsi(peaks, n_comps=30)
    return peaks.obsm["X_lsi"][:, 1:]


def _joint_pca(task: Task, seed: int) -> np.ndarray:
    both = ad.concat([task.reference, sgt.pp.gene_activity(task.query, genome=task.genome)])
    sc.pp.normalize_total(both, target_sum=1e4)
    sc.pp.log1p(both)
    sc.pp.highly_variable_genes(both, n_top_genes=2000, subset=True)
    return sc.pp.pca(sc.pp.scale(both.X.toarray(), max_value=10), n_comps=30, random_state=seed)


if __name__ == "__main__":
    run_sections("benchmarks.embedding", __doc__, [structure, pseudotime])
