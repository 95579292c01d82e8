"""Other tools: their recorded figures, and Harmony run afresh."""

from pathlib import Path

import anndata as ad
import pandas as pd

from .tasks import Task


def recorded(folder: Path) -> pd.DataFrame:
    """Read `peers.tsv`: one row for each task and peer."""
    return pd.read_csv(folder / "peers.tsv", sep="\t").rename(columns={"peer": "method"}).drop(columns="version")


def harmony(task: Task, seed: int) -> pd.DataFrame:
    """Label a query of genes of the reference's species by Harmony and a vote of 15 neighbours."""
    import harmonypy
    import scanpy as sc
    from sklearn.neighbors import KNeighborsClassifier

    both = ad.concat({"reference": task.reference, "query": task.query}, label="side", index_unique="-")
    sc.pp.normalize_total(both, target_sum=1e4)
    sc.pp.log1p(both)
    sc.pp.highly_variable_genes(both, n_top_genes=min(2000, both.n_vars), batch_key="side", subset=True)
    both.X = both.X.toarray()  # scanpy warns when centring has to do this.
    sc.pp.scale(both, max_value=10)
    sc.pp.pca(both, n_comps=50, random_state=seed)
    embedding = harmonypy.run_harmony(both.obsm["X_pca"], both.obs, "side", random_state=seed, verbose=False).Z_corr

    n_reference = task.reference.n_obs
    vote = KNeighborsClassifier(15).fit(embedding[:n_reference], task.reference.obs["cell_type"])
    shares = pd.DataFrame(vote.predict_proba(embedding[n_reference:]), task.query.obs_names, vote.classes_)
    confidence = shares.max(axis=1)
    return pd.DataFrame({"label": shares.idxmax(axis=1), "confidence": confidence, "novelty": -confidence})
