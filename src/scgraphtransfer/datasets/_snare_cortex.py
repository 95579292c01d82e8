"""A real multiome that is downloaded on first use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ._multiome import multiome

if TYPE_CHECKING:
    from mudata import MuData

URL = (
    "https://raw.githubusercontent.com/PeterZZQ/scMoMaT/"
    "dbd954de4b1be415cdea543baf2856df0fda6992/data/real/MOp_5batches/"
)
CHECKSUMS = {
    "GxC1.npz": "sha256:44e48e6243954feafe0541f33b6b116093ca1ed4a25fc2f3ca146d89d1ab1bab",
    "RxC1.npz": "sha256:59d6f46dc4e908194bfc859b7773bc666d96ab74d9386b0a8f92d6b29dfcacf7",
    "genes.txt": "sha256:9d722d1d281f5ff152dc8a1fb257fec883b8aa28ea3f4f79783d0595dd8b4833",
    "meta_c1.csv": "sha256:05ea13be8042f66ee51516ccf9fd28ca43972498a69748a9e89b5b1ca280b037",
    "regions.txt": "sha256:d77319b1ad8a51af2c97ffa5d23d5458e95356b1926e9ae4e0ab821cc7e492a3",
}


def snare_cortex() -> MuData:
    """Load a real multiome: SNARE-seq of 10,309 cells of mouse cortex, on mm10.

    The data are those of Chen et al. 2019 (GEO GSE126074), as the scMoMaT repository (MIT licence) ships them: 1,677
    genes and 25,734 peaks. With about 100 peaks a cell they are far sparser than a full experiment.

    The first call downloads 6 MB to the user's cache. If the environment variable `SGT_DATA` is set, the files are kept
    in `$SGT_DATA/samples/snare_cortex_source` instead. Every call verifies their checksums.

    Returns
    -------
    Counts of the same cells in the modalities `"rna"` and `"atac"`. Both have these `obs` columns:

    `cell_type`
        The RNA clusters, merged by scMoMaT into 14 types; missing for the cluster `Mis`, which is no type.
    `cell_type_fine`
        The RNA clusters.
    `batch`
        The library, one of 12.
    `labelled`
        Whether the cell has a `cell_type`.

    Examples
    --------
    >>> mdata = sgt.datasets.snare_cortex()
    >>> sgt.tl.transfer_labels(mdata)
    """
    import pooch

    root = os.environ.get("SGT_DATA") or pooch.os_cache("scgraphtransfer")
    fetch = pooch.create(Path(root, "samples", "snare_cortex_source"), URL, registry=CHECKSUMS).fetch

    cells = pd.read_csv(fetch("meta_c1.csv"), index_col=0)
    columns = {"cluster (remapped)": "cell_type", "Ident": "cell_type_fine", "Batch": "batch"}
    obs = cells[[*columns]].rename(columns=columns).astype("category")
    obs["cell_type"] = obs["cell_type"].cat.remove_categories("Mis")
    obs["labelled"] = obs["cell_type"].notna()

    genes = Path(fetch("genes.txt")).read_text().split()
    peaks = ["{}:{}-{}".format(*region.split("_")) for region in Path(fetch("regions.txt")).read_text().split()]
    return multiome(_modality(fetch("GxC1.npz"), obs, genes), _modality(fetch("RxC1.npz"), obs, peaks))


def _modality(features_by_cells: str, obs: pd.DataFrame, features: list[str]) -> AnnData:
    counts = sparse.csr_matrix(sparse.load_npz(features_by_cells).T, dtype=np.float32)
    return AnnData(counts, obs=obs.copy(), var=pd.DataFrame(index=features))
