import warnings
from contextlib import contextmanager

import anndata as ad
import numpy as np
import pytest
from mudata import MuData

import scgraphtransfer as sgt


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "From 0.4", FutureWarning)
        yield


@pytest.fixture(scope="session")
def simulated():
    """500 cells of four types, each of its own lineage, so that these tests do not turn on a hard transfer."""
    mdata = sgt.datasets.simulate_multiome(3000, n_genes=1500, n_peaks=6000, n_types=12)
    cells = np.flatnonzero(mdata["rna"].obs["cell_type"].str.endswith(".1"))[:500]
    return {name: mdata[name][cells].copy() for name in ("rna", "atac")}


@pytest.fixture(scope="session")
def labelled(simulated):
    with quietly():
        mdata = MuData({name: adata.copy() for name, adata in simulated.items()})
    sgt.tl.transfer_labels(mdata, genome="hg38")
    return mdata


@pytest.fixture(scope="session")
def labelled_multiome(simulated):
    """Its ATAC lacks some cells, and has the rest in another order."""
    with quietly():
        query = MuData({"rna": simulated["rna"].copy(), "atac": simulated["atac"][np.arange(499, 49, -1)].copy()})
    sgt.tl.transfer_labels(query, simulated["rna"].copy(), genome="hg38")
    return query


@pytest.fixture
def mdata(labelled):
    with quietly():
        return labelled.copy()


@pytest.fixture
def atac(labelled):
    return labelled["atac"].copy()


@pytest.fixture
def multiome(labelled_multiome):
    with quietly():
        return labelled_multiome.copy()


@pytest.fixture
def saved(tmp_path):
    """Save an AnnData and read it back."""

    def round_trip(adata, **options):
        adata.write_h5ad(tmp_path / "query.h5ad")
        return ad.read_h5ad(tmp_path / "query.h5ad", **options)

    return round_trip
