import warnings

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, csr_matrix

import scgraphtransfer as sgt
from scgraphtransfer._keys import RELIABILITY_LEVELS, Keys
from scgraphtransfer._panel import Panel


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def labelled():
    return _labelled


def _labelled(types=("T", "B", "NK"), n_cells=60, key="sgt"):
    """A query of peaks with a result whose values can be told from a cell's row.

    The types take turns, and each is a blob in the embedding. The UMAP is the row and the type. Confidence rises with
    the row, and so does depth. Rows from 40 are ambiguous, and from 55 unknown. Type 0 has the markers
    G0 to G3, best first, type 1 the next four, and so on. Every cell shows those of its type, and no others.
    """
    keys, rows, n_types = Keys(key), np.arange(n_cells), len(types)
    codes, rng = rows % n_types, np.random.default_rng(0)
    obs = {
        keys.label: pd.Categorical.from_codes(codes, types),
        keys.reliability: pd.Categorical.from_codes(np.digitize(rows, [40, 55]), RELIABILITY_LEVELS),
        keys.confidence: rows / n_cells,
        keys.novelty: rows / n_cells,
    }
    obsm = {
        keys.embedding: rng.normal(size=(n_cells, 8)) + 10 * np.eye(8)[codes % 8],
        "X_umap": np.column_stack([rows, codes]).astype(float),
        keys.probabilities: (rng.dirichlet(np.ones(n_types), n_cells) + np.eye(n_types)[codes]) / 2,
        keys.density: rng.uniform(size=(n_cells, n_types)),
        keys.weight: rng.uniform(0.5, 1, size=(n_cells, n_types)),
        keys.anchors: np.eye(n_types, dtype=int)[codes],
        keys.cnv: rng.normal(size=(n_cells, 6)),
    }
    sizes = 100 * np.arange(1, n_types + 1)
    means = np.kron(np.eye(n_types), [15, 7, 3, 1])
    genes = np.array([f"G{number}" for number in range(4 * n_types)], dtype=object)
    panel = Panel(
        genes, np.arange(len(genes)).reshape(-1, 4), np.log1p(means), 0.8 * (means > 0), sizes, 1.0, 0 * means
    )
    obsm[keys.markers] = csr_matrix(panel.stored(csr_array(means[codes]), rows, n_cells))
    record = {
        "markers": vars(panel),
        "classes": pd.Index(types).to_numpy(),
        "params": {"label_key": "cell_type", "recipe": "tuned", "settings": {"n_steps": 3}},
        "inputs": {"genes": "12 shared"},
        "history": {"soft_label": np.array([3.0, 2, 1]), "kl": np.array([0.5, 0.4, 0.3])},
        "diagnostics": {"reference_cells": sizes, "reference_nodes": sizes, "warnings": np.array([], dtype=object)},
        "versions": {"scgraphtransfer": "1.2.3"},
        "run_id": "first",
    }
    windows = pd.DataFrame({"chrom": ["chr2"] * 4 + ["chr10"] * 2, "start": range(6), "end": range(1, 7)})
    counts = np.zeros((n_cells, 30), dtype=np.float32)
    counts[:, 0], counts[:, 1] = 1, rows
    return ad.AnnData(
        csr_matrix(counts),
        obs=pd.DataFrame(obs | {keys.cnv_score: -rows / 10}, index=rows.astype(str)),
        var=pd.DataFrame(index=[f"chr1:{start}-{start + 500}" for start in range(1000, 31000, 1000)]),
        obsm=obsm,
        varm={keys.peak_weights: rng.normal(size=(30, n_types))},
        uns={keys.uns: record, keys.cnv: {"windows": windows}},
    )


@pytest.fixture
def reference_of():
    def reference_of(query):
        """The reference of a `labelled` query: ten cells of each type, in the same blobs, and below it on the UMAP."""
        reference = _labelled(query.uns["sgt"]["classes"], 10 * len(query.uns["sgt"]["classes"]))
        return ad.AnnData(
            obs=reference.obs[["sgt_label"]].set_axis(["cell_type"], axis=1),
            obsm={"X_sgt": reference.obsm["X_sgt"] + 0.01, "X_umap": reference.obsm["X_umap"] - (1000, 0)},
            uns={"sgt_reference_run_id": "first"},
        )

    return reference_of


@pytest.fixture(scope="session")
def transferred():
    """A MuData whose ATAC was labelled from its RNA, with its copy number scored."""
    mdata = sgt.datasets.simulate_multiome(300, n_genes=300, n_peaks=3000, n_types=4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Of the small size.
        sgt.tl.transfer_labels(mdata, progress=False)
    sgt.tl.cnv_scores(mdata, normal=mdata["atac"].obs["sgt_label"].mode()[0])
    return mdata
