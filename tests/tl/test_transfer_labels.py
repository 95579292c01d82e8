import pickle
import random
from importlib.util import find_spec

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt
from scgraphtransfer._reliability import known_ceiling
from tests.tl.inputs.checks import Pair, accuracy, agreement, assert_refused, mudata_of, quietly, transfer


@pytest.fixture(scope="module")
def multiome():
    return sgt.datasets.simulate_multiome(1200, n_genes=800, n_peaks=5000, n_types=4, atac_depth=3000)


@pytest.fixture(scope="module")
def rna():
    """Real cells, from those of other donors."""
    human = sgt.datasets.pancreas().human
    is_query = human.obs["donor"].isin(["human1", "human2"]).to_numpy()
    return Pair(human[is_query].copy(), human[~is_query].copy())


@pytest.fixture(scope="module")
def atac(multiome):
    return Pair(multiome["atac"][:600].copy(), multiome["rna"][600:].copy())


@pytest.fixture(params=["rna", "atac"])
def kind(request):
    return request.param


@pytest.fixture
def pair(request, kind):
    return request.getfixturevalue(kind)


def assert_fields(query, reference, has_peaks):
    """Check every field that the interface promises."""
    obs, record, classes = query.obs, query.uns["sgt"], reference.obs["cell_type"].cat.categories.tolist()
    assert record["classes"].tolist() == obs["sgt_label"].cat.categories.tolist() == classes
    assert obs["sgt_reliability"].cat.categories.tolist() == ["confident", "ambiguous", "unknown"]
    assert obs[["sgt_label", "sgt_reliability"]].notna().all(axis=None)
    confident = obs["sgt_label"].where(obs["sgt_reliability"] == "confident")
    pd.testing.assert_series_equal(obs["sgt_confident_label"], confident, check_names=False)
    for column in ("sgt_confidence", "sgt_novelty"):
        assert obs[column].dtype == np.float32
        assert obs[column].between(0, 1).all()

    for field in ("probabilities", "density", "weight", "anchors"):
        values = query.obsm[f"sgt_{field}"]
        assert type(values) is np.ndarray
        assert values.shape == (query.n_obs, len(classes))
        assert values.dtype == (np.int32 if field == "anchors" else np.float32)
        assert values.min() >= 0
        assert 0 < values.max() <= (np.inf if field == "anchors" else 1)
    probabilities = query.obsm["sgt_probabilities"]
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-4)
    is_published = query.uns["sgt"]["params"]["recipe"] == "published"
    ceiling = 1 if is_published else known_ceiling(obs["sgt_novelty"].to_numpy())
    np.testing.assert_array_equal(np.minimum(probabilities.max(1), ceiling), obs["sgt_confidence"])
    np.testing.assert_array_equal(probabilities.argmax(1), obs["sgt_label"].cat.codes)

    for side in (query, reference):
        assert side.obsm["X_sgt"].shape == (side.n_obs, query.obsm["X_sgt"].shape[1])
        assert side.obsm["X_sgt"].dtype == np.float32
        assert np.isfinite(side.obsm["X_sgt"]).all()
    assert reference.uns["sgt_reference_run_id"] == record["run_id"]
    graph = query.obsp["sgt_connectivities"]
    assert graph.shape == (query.n_obs,) * 2
    assert graph.data.min() > 0
    assert (graph != graph.T).nnz == 0
    assert ("sgt_peak_weights" in query.varm) == has_peaks
    if has_peaks:
        assert query.varm["sgt_peak_weights"].shape == (query.n_vars, len(classes))
        assert np.isfinite(query.varm["sgt_peak_weights"]).all()

    assert {"method", "recipe", "network", "backend", "device", "seed", "settings"} <= record["params"].keys()
    assert record["history"]
    assert all(len(losses) and np.isfinite(losses).all() for losses in record["history"].values())
    assert record["versions"]["scgraphtransfer"] == sgt.__version__
    diagnostics = record["diagnostics"]
    np.testing.assert_array_equal(diagnostics["predicted_cells"], obs["sgt_label"].value_counts(sort=False))
    np.testing.assert_array_equal(diagnostics["reference_cells"], reference.obs["cell_type"].value_counts(sort=False))
    np.testing.assert_array_equal(diagnostics["anchors"], query.obsm["sgt_anchors"].sum(0))


@pytest.mark.parametrize(
    ("kind", "method", "resolved"), [("rna", "auto", "scgcn"), ("atac", "auto", "hyganno"), ("atac", "scgcn", "scgcn")]
)
def test_each_method_writes_every_field_and_is_right(pair, kind, method, resolved):
    query, reference = pair.copies()
    assert sgt.tl.transfer_labels(query, reference, method=method) is None
    assert_fields(query, reference, kind == "atac")
    assert query.uns["sgt"]["params"]["method"] == resolved
    assert query.uns["sgt"]["params"].get("genome") == {"rna": None, "atac": "hg38"}[kind]
    assert accuracy(query) > 0.93


def test_the_embedding_joins_the_sides_and_the_graph_joins_like_cells(pair):
    query, reference = pair.copies()
    transfer(query, reference)
    nearest = torch.cdist(torch.tensor(query.obsm["X_sgt"]), torch.tensor(reference.obsm["X_sgt"])).argmin(1)
    assert agreement(reference.obs["cell_type"].iloc[nearest.numpy()], query.obs["cell_type"]) > 0.9
    first, second = query.obsp["sgt_connectivities"].nonzero()
    assert agreement(query.obs["cell_type"].iloc[first], query.obs["cell_type"].iloc[second]) > 0.85


@pytest.mark.parametrize("max_query_cells", [None, 400])
def test_fit_then_predict_is_transfer_labels(pair, kind, max_query_cells):
    recipe = sgt.Recipe.tuned(kind).replace(max_query_cells=max_query_cells, max_reference_cells=400)
    expected = transfer(*pair.copies(), recipe=recipe)
    query, reference = pair.copies()
    model = sgt.tl.fit(query, reference, recipe=recipe)
    assert not [*query.obsm, *query.uns.keys() & {"sgt"}, *reference.obsm]
    sgt.tl.predict(query, model)
    assert accuracy(query) > 0.9
    assert agreement(query.obs["sgt_label"], expected.obs["sgt_label"]) == 1
    for field in ("sgt_probabilities", "X_sgt"):
        np.testing.assert_allclose(query.obsm[field], expected.obsm[field], atol=0.01)
    np.testing.assert_allclose(query.obs["sgt_novelty"], expected.obs["sgt_novelty"], atol=0.01)
    assert query.uns["sgt"]["run_id"] == expected.uns["sgt"]["run_id"]


def global_random_state():
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))  # noqa: NPY002


def test_the_seed_alone_decides_the_result(pair):
    before = global_random_state()
    first, again, other = (
        transfer(*pair.copies(), rng=seed, device="cpu") for seed in (1, np.random.default_rng(1), 2)
    )
    assert global_random_state() == before
    for field in ("sgt_probabilities", "X_sgt"):
        np.testing.assert_array_equal(first.obsm[field], again.obsm[field])
    assert first.uns["sgt"]["run_id"] == again.uns["sgt"]["run_id"] != other.uns["sgt"]["run_id"]
    assert not np.array_equal(first.obsm["sgt_probabilities"], other.obsm["sgt_probabilities"])
    assert agreement(first.obs["sgt_label"], other.obs["sgt_label"]) > 0.95


@pytest.mark.skipif(find_spec("dgl") is None, reason="needs DGL")
def test_the_backends_agree(pair):
    with_dgl, with_torch = (transfer(*pair.copies(), backend=name, device="cpu") for name in ("auto", "torch"))
    assert [result.uns["sgt"]["params"]["backend"] for result in (with_dgl, with_torch)] == ["dgl", "torch"]
    np.testing.assert_allclose(with_dgl.obsm["sgt_probabilities"], with_torch.obsm["sgt_probabilities"], atol=0.02)


def quick_published(kind):
    """The published recipe, with fewer and larger steps."""
    return sgt.Recipe.published("scgcn" if kind == "rna" else "hyganno").replace(n_steps=150, learning_rate=1e-3)


def test_the_published_recipe_writes_every_field(pair, kind):
    query, reference = pair.query[::2].copy(), pair.reference[::2].copy()
    before = global_random_state()
    transfer(query, reference, recipe="published" if kind == "rna" else quick_published(kind))
    assert global_random_state() == before
    assert_fields(query, reference, kind == "atac")
    assert query.uns["sgt"]["params"]["settings"]["alignment"] == "cca"
    assert accuracy(query) > 0.7


def test_the_published_recipe_says_what_it_cannot_do(atac, multiome, tmp_path):
    query, reference = atac.copies()
    with pytest.raises(ValueError, match="trains on all cells and has no model"):
        sgt.tl.fit(query, reference, recipe="published")
    assert_refused("uses `network='gcn'`", query, reference, recipe="published", network="gat")
    assert_refused("needs a reference of genes", query, query.copy(), recipe="published")
    assert_refused("multiome .* needs `recipe='tuned'`", query, multiome, recipe="published")
    query.write_h5ad(tmp_path / "query.h5ad")
    backed = ad.read_h5ad(tmp_path / "query.h5ad", backed="r")
    with pytest.raises(ValueError, match="needs counts in memory"):
        sgt.tl.transfer_labels(backed, reference, recipe="published")
    backed.file.close()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hyganno"}, "HyGAnno needs a query of peaks"),
        ({"method": "knn"}, "`method` must be one of 'auto', 'scgcn', 'hyganno'"),
        ({"recipe": "fast"}, "`recipe` must be one of"),
        ({"network": "mlp"}, "`network` must be one of"),
        ({"device": "tpu"}, "`device` must be"),
    ],
)
def test_wrong_options_are_refused(rna, options, message):
    assert_refused(message, *rna.copies(), **options)


def with_batch_effect(adata, in_batch):
    """Give some cells a sample's own bias for each feature."""
    rng, counts = np.random.default_rng(0), adata.X.toarray()
    counts[in_batch] = rng.binomial(counts[in_batch].astype(int), rng.choice([0.1, 1], adata.n_vars))
    adata.X, adata.obs["sample"] = csr_matrix(counts), np.where(in_batch, "odd", "plain")


def batch_distance(adata):
    """How far apart the samples lie in the embedding within the largest type, beside the spread in a sample."""
    cells = adata[adata.obs["cell_type"] == adata.obs["cell_type"].mode()[0]]
    odd, plain = (np.asarray(cells.obsm["X_sgt"])[cells.obs["sample"] == name] for name in ("odd", "plain"))
    return np.linalg.norm(odd.mean(0) - plain.mean(0)) / np.sqrt(plain.var(0).sum())


@pytest.mark.parametrize(("side", "option"), [(0, "batch_key"), (1, "reference_batch_key")])
def test_a_batch_key_removes_a_planted_batch_effect(pair, side, option):
    plain = pair.copies()
    with_batch_effect(plain[side], np.arange(plain[side].n_obs) % 2 == 0)
    corrected = [adata.copy() for adata in plain]
    transfer(*plain)
    transfer(*corrected, **{option: "sample"})
    assert batch_distance(corrected[side]) < 0.65 * batch_distance(plain[side])
    assert accuracy(corrected[0]) > max(0.9, accuracy(plain[0]) - 0.01)


def test_cells_find_their_neighbours_in_use_rep(pair):
    query, reference = pair.copies()
    rng, codes = np.random.default_rng(0), query.obs["cell_type"].cat.codes.to_numpy()
    halves = rng.integers(2, size=query.n_obs)
    own = np.column_stack([np.eye(codes.max() + 1)[codes], halves])
    query.obsm["X_own"] = own + rng.normal(0, 0.05, own.shape)
    transfer(query, reference, use_rep="X_own")
    first, second = query.obsp["sgt_connectivities"].nonzero()
    assert agreement(halves[first], halves[second]) > 0.9
    assert accuracy(query) > 0.93


def test_the_given_activity_is_what_meets_the_reference(atac, multiome):
    query, reference = atac.copies()
    activity = multiome["rna"][:600][::-1].copy()
    reference.var_names = activity.var_names = [f"unplaced{gene}" for gene in range(reference.n_vars)]
    transfer(query, reference, activity=activity)
    assert query.uns["sgt"]["params"]["activity"]
    assert accuracy(query) > 0.93


def test_half_the_reference_labels_may_be_wrong(pair):
    query, reference = pair.copies()
    rng, labels = np.random.default_rng(0), reference.obs["cell_type"].cat
    shifts = (rng.random(reference.n_obs) < 0.5) * rng.integers(1, len(labels.categories), reference.n_obs)
    reference.obs["cell_type"] = labels.categories[(labels.codes + shifts) % len(labels.categories)]
    assert accuracy(transfer(query, reference)) > accuracy(pair.clean) - 0.05


@pytest.mark.parametrize("label", ["alpha", "beta", "ductal"])
def test_a_query_of_one_type_is_not_spread_over_the_others(rna, label):
    query, reference = rna.copies()
    assert accuracy(transfer(query[query.obs["cell_type"] == label].copy(), reference)) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("unpaired", [False, True])
def test_the_snare_seq_cortex_needs_no_argument(shared, tmp_path, unpaired):
    if not (shared / "samples" / "snare_cortex_source").is_dir():
        pytest.skip("needs samples/snare_cortex_source")
    mdata = sgt.datasets.snare_cortex()
    if unpaired:
        cells = mdata["atac"][np.random.default_rng(0).permutation(mdata.n_obs)].copy()
        cells.obs_names = [f"nucleus{cell}" for cell in range(cells.n_obs)]
        mdata = mudata_of(rna=mdata["rna"], atac=cells)
    sgt.tl.transfer_labels(mdata)
    query = mdata["atac"]
    print(f"accuracy {accuracy(query[query.obs['labelled']]):.3f}")
    assert accuracy(query[query.obs["labelled"]]) >= 0.68
    params = query.uns["sgt"]["params"]
    assert (params["method"], params["genome"]) == ("hyganno", "mm10")
    if params["device"] == "cpu":
        assert params["backend"] == ("dgl" if find_spec("dgl") else "torch")

    with quietly():
        mdata.write_h5mu(tmp_path / "cortex.h5mu")
        read = mudata.read_h5mu(tmp_path / "cortex.h5mu")
    assert_fields(read["atac"], read["rna"], has_peaks=True)
    assert read["atac"].obs["sgt_label"].tolist() == query.obs["sgt_label"].tolist()
    assert read.obs.loc[query.obs_names, "atac:sgt_label"].tolist() == query.obs["sgt_label"].tolist()


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("case", ["tuned", "published", "batches and landmarks"])
def test_cuda_agrees_with_the_cpu(pair, kind, case):
    options = {
        "tuned": {},
        "published": {"recipe": quick_published(kind)},
        "batches and landmarks": {
            "recipe": sgt.Recipe.tuned(kind).replace(max_query_cells=300, max_reference_cells=400),
            "batch_key": "sample",
            "reference_batch_key": "sample",
        },
    }[case]
    query, reference = pair.copies()
    for side in (query, reference):
        side.obs["sample"] = np.arange(side.n_obs) % 2
    on_cpu = transfer(query.copy(), reference.copy(), device="cpu", **options)
    transfer(query, reference, device="cuda", **options)
    assert_fields(query, reference, kind == "atac")
    assert query.uns["sgt"]["params"]["device"] == "cuda"
    assert agreement(query.obs["sgt_label"], on_cpu.obs["sgt_label"]) > 0.95
