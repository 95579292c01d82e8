import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt


def predict(cells, model, **options):
    return sgt.tl.predict(cells, model, copy=True, **options)


def accuracy(cells):
    return sgt.metrics.accuracy(cells.obs["cell_type"], cells.obs["sgt_label"])


def assert_same(ours, theirs):
    assert ours.obs["sgt_label"].tolist() == theirs.obs["sgt_label"].tolist()
    np.testing.assert_allclose(ours.obsm["X_sgt"], theirs.obsm["X_sgt"], atol=1e-3)
    # Rounding can swap a cell's farthest neighbour, which moves the scores of a few cells.
    np.testing.assert_allclose(ours.obs["sgt_novelty"], theirs.obs["sgt_novelty"], atol=0.03)
    np.testing.assert_allclose(ours.obsm["sgt_probabilities"], theirs.obsm["sgt_probabilities"], atol=0.03)


def shifted(cells):
    """Capture each feature with another efficiency."""
    rng, cells = np.random.default_rng(0), cells.copy()
    efficiency = rng.uniform(0.1, 1, cells.n_vars)
    cells.X = csr_matrix(rng.binomial(cells.X.toarray().astype(int), efficiency).astype(np.float32))
    return cells


def test_a_later_sample_is_labelled(model, later):
    assert accuracy(predict(later, model)) > 0.85


def test_chunk_size_does_not_matter(model, later, request):
    whole = predict(later, model)
    request.getfixturevalue("small_chunks")
    assert_same(predict(later, model), whole)


@pytest.mark.usefixtures("small_chunks")
def test_row_order_does_not_matter(model, later):
    later = shifted(later)
    order = np.random.default_rng(0).permutation(later.n_obs)
    assert_same(predict(later[order], model), predict(later, model)[order])


def test_column_order_does_not_matter(model, later):
    order = np.random.default_rng(0).permutation(later.n_vars)
    assert_same(predict(later[:, order], model), predict(later, model))


def test_a_sample_with_its_own_peaks(models, multiome):
    later, rng = multiome["atac"][800:].copy(), np.random.default_rng(0)
    own = later[:, rng.random(later.n_vars) < 0.85].copy()
    fields = [name.replace(":", "-").split("-") for name in own.var_names]
    moves = rng.integers(-150, 150, (own.n_vars, 2))
    names = [f"{c}-{int(s) + i}-{int(e) + j}" for (c, s, e), (i, j) in zip(fields, moves, strict=True)]
    own = ad.AnnData(own.X, own.obs, pd.DataFrame(index=names))
    result = predict(own, models["atac"])
    assert accuracy(result) > accuracy(predict(later, models["atac"])) - 0.05
    assert result.varm["sgt_peak_weights"].shape == (own.n_vars, 4)


def test_a_batch_shift_is_removed(model, later):
    plain, moved = predict(later, model), predict(shifted(later), model)
    assert accuracy(moved) > accuracy(plain) - 0.05
    distance = np.linalg.norm(moved.obsm["X_sgt"].mean(0) - plain.obsm["X_sgt"].mean(0))
    assert distance < 0.25 * np.sqrt(plain.obsm["X_sgt"].var(0).sum())


def test_each_batch_has_its_own_shift(model, later):
    both = ad.concat({"a": later, "b": shifted(later)}, label="sample", index_unique="-")
    together = predict(both, model, batch_key="sample")
    alone = predict(shifted(later), model)
    assert together.obs["sgt_label"][later.n_obs :].tolist() == alone.obs["sgt_label"].tolist()
    np.testing.assert_allclose(together.obsm["X_sgt"][later.n_obs :], alone.obsm["X_sgt"], atol=1e-3)


def test_cells_of_the_other_kind_are_refused(models, multiome):
    with pytest.raises(ValueError, match="labels cells by their genes, but these cells have peaks"):
        predict(multiome["atac"], models["rna"])


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(multiome, modality, model, later):
    on_cpu, on_cuda = predict(later, model, device="cpu"), predict(later, model, device="cuda")
    assert on_cuda.uns["sgt"]["params"]["device"] == "cuda"
    assert (on_cuda.obs["sgt_label"] == on_cpu.obs["sgt_label"]).mean() >= 0.99

    fitted = sgt.tl.fit(multiome[modality][400:800].copy(), multiome["rna"][:400].copy(), device="cuda")
    assert fitted._branches[0].landmarks.points.device.type == "cpu"
    assert (predict(later, fitted, device="cpu").obs["sgt_label"] == on_cpu.obs["sgt_label"]).mean() >= 0.97
