"""Write small models of the current file format, with some cells and their labels, for the tests to keep for good.

Run this once for each new format version: python scripts/build_format_fixture.py tests/model/data
"""

import argparse
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd

import scgraphtransfer as sgt
from scgraphtransfer._model._storage import FORMAT_VERSION

N_FITTED, N_KEPT = 150, 30

MIN_LEAD = 0.1
"""A kept cell's label leads the next by this much probability, so that no machine's rounding can change it."""


def build(folder: Path) -> None:
    """Write `format<N>_<modality>.sgt` and, with the cells and their labels, `.h5ad`."""
    multiome = sgt.datasets.simulate_multiome(2 * N_FITTED + N_KEPT, n_genes=300, n_peaks=1500, n_types=4)
    reference = multiome["rna"][:N_FITTED].copy()
    for modality in ("rna", "atac"):
        query = multiome[modality][N_FITTED:]
        model = sgt.tl.fit(query[:N_FITTED].copy(), reference, genome="hg38", device="cpu")
        later = sgt.tl.predict(query[N_FITTED:], model, device="cpu", copy=True)
        probabilities = later.obsm["sgt_probabilities"]
        is_clear = np.diff(np.sort(probabilities)[:, -2:])[:, 0] > MIN_LEAD
        obs = pd.DataFrame({"expected_label": later.obs["sgt_label"], "is_clear": is_clear})
        cells = ad.AnnData(later.X, obs, later.var[[]], obsm={"expected_embedding": later.obsm["X_sgt"]})

        path = folder / f"format{FORMAT_VERSION}_{modality}.sgt"
        model.save(path)
        cells.write_h5ad(path.with_suffix(".h5ad"), compression="gzip")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(exist_ok=True)
    build(folder)
