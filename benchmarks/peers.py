"""Other tools: their recorded figures, and the tools themselves. Each is imported when it runs."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
import pandas as pd
from scipy.io import mmwrite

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


def celltypist(task: Task, seed: int) -> pd.DataFrame:
    """Train CellTypist on the reference, with its defaults."""
    import celltypist
    import scanpy as sc

    for side in (task.reference, task.query):
        sc.pp.normalize_total(side, target_sum=1e4)
        sc.pp.log1p(side)
    found = celltypist.annotate(task.query, celltypist.train(task.reference, "cell_type", check_expression=False))
    confidence = found.probability_matrix.max(axis=1)
    labels = found.predicted_labels["predicted_labels"]
    return pd.DataFrame({"label": labels, "confidence": confidence, "novelty": -confidence})


def seurat(task: Task, seed: int) -> pd.DataFrame:
    """Run Seurat's transfer with `Rscript`. `attrs["seconds"]` is its time without loading R or the data."""
    with TemporaryDirectory() as folder:
        for name, side in (("reference", task.reference), ("query", task.query)):
            mmwrite(Path(folder, f"{name}.mtx"), side.X.T)
            Path(folder, f"{name}.txt").write_text("\n".join([*side.var_names, ""]))
        Path(folder, "labels.txt").write_text("\n".join([*task.reference.obs["cell_type"], ""]))
        program = Path(__file__).with_name("seurat.R")
        seconds = subprocess.run(["Rscript", program], cwd=folder, check=True, capture_output=True).stdout
        found = pd.read_csv(Path(folder, "found.csv")).set_axis(task.query.obs_names)
    found.attrs["seconds"] = float(seconds)
    return found.assign(novelty=-found["confidence"])


def muon_lsi(task: Task, seed: int) -> None:
    """Only embed a query of peaks, by muon's TF-IDF and LSI."""
    import muon as mu

    mu.atac.pp.tfidf(task.query)
    mu.atac.tl.lsi(task.query)


def snapatac2_spectral(task: Task, seed: int) -> None:
    """Only embed a query of peaks, by SnapATAC2's spectral embedding."""
    import snapatac2

    snapatac2.tl.spectral(task.query, features=None, random_state=seed)
