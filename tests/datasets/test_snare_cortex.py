import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import anndata as ad
import numpy as np
import pandas as pd
import pooch
import pytest
from scipy import sparse

from scgraphtransfer.datasets import _snare_cortex, snare_cortex


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """An empty folder on a loopback server, which takes the place of the real address in every test."""
    folder = tmp_path / "served"
    folder.mkdir()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(_snare_cortex, "URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.fixture
def source(served, tmp_path, monkeypatch):
    """Two cells in the source's formats, on the server, and an empty user cache."""
    sparse.save_npz(served / "GxC1.npz", sparse.csr_matrix([[1, 0], [2, 3], [0, 4]]))
    sparse.save_npz(served / "RxC1.npz", sparse.csr_matrix([[0, 1]]))
    (served / "genes.txt").write_text("Gad1\nRorb\nSst\n")
    (served / "regions.txt").write_text("chr1_100_200\n")
    (served / "meta_c1.csv").write_text(",Batch,Ident,cluster (remapped)\na,09A,InS,Sst\nb,09B,Mis,Mis\n")
    monkeypatch.setattr(_snare_cortex, "CHECKSUMS", {file.name: pooch.file_hash(file) for file in served.iterdir()})
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
    monkeypatch.delenv("SGT_DATA", raising=False)
    return served


def test_files_are_downloaded_once(source):
    snare_cortex()
    for file in source.iterdir():
        file.unlink()
    mdata = snare_cortex()
    assert mdata["rna"].to_df().to_dict("list") == {"Gad1": [1, 0], "Rorb": [2, 3], "Sst": [0, 4]}
    assert mdata["atac"].var_names.tolist() == ["chr1:100-200"]
    assert mdata["atac"].obs["cell_type"].isna().tolist() == [False, True]


def test_a_changed_file_is_refused(source):
    (source / "genes.txt").write_text("Gad2\nRorb\nSst\n")
    with pytest.raises(ValueError, match=r"genes\.txt.*does not match the known hash"):
        snare_cortex()


@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_the_published_bytes_give_the_benchmark_data(shared, modality):
    adata = snare_cortex()[modality]
    expected = ad.read_h5ad(shared / "benchmark" / "data" / f"snare_cortex_{modality}.h5ad")
    expected.obs["cell_type"] = expected.obs["cell_type"].cat.remove_categories("Mis")
    assert (adata.X != expected.X).nnz == 0
    np.testing.assert_array_equal(adata.var_names, expected.var_names)
    pd.testing.assert_frame_equal(adata.obs.astype(object), expected.obs.astype(object), check_index_type=False)
