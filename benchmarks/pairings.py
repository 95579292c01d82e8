"""Score an ATAC reference, a multiome reference and a multiome query."""

from collections.abc import Iterator
from pathlib import Path

import anndata as ad
import mudata as md
import numpy as np
import pandas as pd

import scgraphtransfer as sgt
from scgraphtransfer.datasets._multiome import multiome

from .command import Row, run_sections
from .scoring import score
from .tasks import Task
from .variations import thin

MAX_MOVE, DROPPED_SHARE = 150, 0.2
THINNED_DEPTHS = (100, 60)


def own_peaks(adata: ad.AnnData, rng: np.random.Generator) -> ad.AnnData:
    """Drop some peaks and move the others, as if they had been called on this sample."""
    adata = adata[:, rng.random(adata.n_vars) > DROPPED_SHARE].copy()
    places = adata.var_names.str.extract(r"(.*):(\d+)-(\d+)").itertuples(index=False)
    moves = rng.integers(-MAX_MOVE, MAX_MOVE + 1, adata.n_vars)
    adata.var_names = [f"{c}:{int(a) + move}-{int(b) + move}" for (c, a, b), move in zip(places, moves, strict=True)]
    return adata


def atac_reference(folder: Path, seed: int) -> Iterator[Row]:
    """From one sample of bone marrow ATAC to another, with its own peaks."""
    marrow = ad.read_h5ad(folder / "data" / "bmmc_atac.h5ad")
    reference, query = (marrow[marrow.obs["batch"] == sample].copy() for sample in ("BMMC_D6T1", "BMMC_D5T1"))
    truth = query.obs["cell_type"]
    yield {"query": "BMMC_D5T1"} | _scores(own_peaks(_bare(query), np.random.default_rng(seed)), reference, truth, seed)


def multiomes(folder: Path, seed: int) -> Iterator[Row]:
    """From six libraries of SNARE-seq cortex, which the seed chooses, to the other six."""
    rna, atac = (ad.read_h5ad(folder / "data" / f"snare_cortex_{name}.h5ad") for name in ("rna", "atac"))
    first = rna.obs["batch"].isin(np.random.default_rng(seed).permutation(rna.obs["batch"].cat.categories)[:6])
    ours, theirs = rna.obs["labelled"] & first, rna.obs["labelled"] & ~first
    references = {"RNA": rna[ours].copy(), "ATAC": atac[ours].copy()}
    references["multiome"] = multiome(*references.values())
    genes, peaks, truth = _bare(rna[theirs]), _bare(atac[theirs]), rna.obs["cell_type"][theirs]

    pairs = [(name, "ATAC", peaks) for name in references] + [("ATAC", "RNA", genes)]
    for depth in (None, *THINNED_DEPTHS):
        kept, note = (genes, "") if depth is None else (thin(genes, depth), f", {depth} RNA counts")
        pairs += [("RNA", f"RNA{note}", kept), ("RNA", f"multiome{note}", multiome(kept, peaks))]
    for reference, name, query in pairs:
        yield {"reference": reference, "query": name} | _scores(query, references[reference], truth, seed)


def _bare(adata: ad.AnnData) -> ad.AnnData:
    return ad.AnnData(adata.X.copy(), obs=adata.obs[[]], var=adata.var[[]])


def _scores(query: ad.AnnData | md.MuData, reference: ad.AnnData | md.MuData, truth: pd.Series, seed: int) -> Row:
    found = sgt.tl.transfer_labels(query, reference, rng=seed, progress=False, copy=True).obs
    labelled = reference["rna"] if isinstance(reference, md.MuData) else reference
    task = Task("", "", labelled, query, truth.astype(str), None)
    return score(task, found.rename(columns=lambda name: name.removeprefix("sgt_")))


if __name__ == "__main__":
    run_sections("benchmarks.pairings", __doc__, [atac_reference, multiomes])
