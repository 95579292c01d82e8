"""The seed and the id that a run records."""

from dataclasses import replace

import anndata as ad
import numpy as np
import pytest
import torch

import scgraphtransfer as sgt
from scgraphtransfer import _transfer
from scgraphtransfer._cli import main


@pytest.fixture(scope="module")
def cells():
    rna = sgt.datasets.simulate_multiome(600, n_genes=400, n_peaks=500, n_types=3)["rna"]
    rna.obs["half"] = np.arange(600) % 2
    return rna


@pytest.fixture
def sides(cells):
    return cells[:250].copy(), cells[300:].copy()


def run(query, reference, **options):
    return sgt.tl.transfer_labels(query, reference, copy=True, device="cpu", **options)


@pytest.mark.parametrize("rng", [0, np.int64(7), 2**32 + 5, 2**70, None, np.random.default_rng(3)])
def test_the_recorded_seed_repeats_the_run(sides, tmp_path, rng):
    first = run(*sides, rng=rng)
    first.write_h5ad(tmp_path / "first.h5ad")
    again = run(*sides, rng=ad.read_h5ad(tmp_path / "first.h5ad").uns["sgt"]["params"]["seed"])
    np.testing.assert_array_equal(again.obsm["sgt_probabilities"], first.obsm["sgt_probabilities"])
    assert again.uns["sgt"]["run_id"] == first.uns["sgt"]["run_id"]


def test_predict_draws_as_the_fit_did_also_for_an_older_model(sides, monkeypatch):
    model = sgt.tl.fit(*sides, rng=7)
    internal, seeds, apply = np.random.default_rng(7).integers(2**31), [], _transfer.apply_model
    monkeypatch.setattr(_transfer, "apply_model", lambda *given: seeds.append(given[3].seed) or apply(*given))
    assert sgt.tl.predict(sides[0], model, copy=True).uns["sgt"]["params"]["seed"] == 7
    older = {name: value for name, value in model.params.items() if name != "internal_seed"} | {"seed": int(internal)}
    sgt.tl.predict(sides[0], replace(model, params=older))
    assert seeds == [internal, internal]


def test_the_command_repeats_a_run_from_its_seed(sides, tmp_path):
    first = run(*sides, rng=None)
    query, reference, out = (tmp_path / f"{name}.h5ad" for name in ("query", "reference", "out"))
    sides[0].write_h5ad(query)
    sides[1].write_h5ad(reference)
    seed = first.uns["sgt"]["params"]["seed"]
    main(["transfer", str(reference), str(query), "-o", str(out), "--device", "cpu", "--rng", str(seed)])
    np.testing.assert_array_equal(ad.read_h5ad(out).obsm["sgt_probabilities"], first.obsm["sgt_probabilities"])


@pytest.mark.parametrize("recipe", ["tuned", "published"])
def test_the_id_does_not_depend_on_rounding(sides, monkeypatch, recipe):
    exact, times = run(*sides, recipe=recipe), torch.Tensor.__matmul__
    monkeypatch.setattr(torch.Tensor, "__matmul__", lambda first, second: times(first, second) * (1 + 1e-6))
    rounded = run(*sides, recipe=recipe)
    assert not np.array_equal(rounded.obsm["X_sgt"], exact.obsm["X_sgt"])
    assert rounded.uns["sgt"]["run_id"] == exact.uns["sgt"]["run_id"]


def test_the_id_does_not_depend_on_how_the_counts_are_stored(sides, tmp_path):
    query, reference = sides
    expected = sgt.tl.fit(query, reference).run_id
    query.write_h5ad(tmp_path / "query.h5ad")
    reference.X = reference.X.toarray().astype(np.int64)
    assert sgt.tl.fit(ad.read_h5ad(tmp_path / "query.h5ad", backed="r"), reference).run_id == expected


def test_the_id_differs_with_any_input_or_setting(cells, sides):
    query, reference = sides
    deeper, renamed, relabelled, rebatched = query.copy(), query.copy(), reference.copy(), query.copy()
    deeper.X *= 2
    renamed.obs_names = [*query.obs_names[:2], "other", *query.obs_names[3:]]
    labels = relabelled.obs["cell_type"]
    relabelled.obs.loc[labels.index[0], "cell_type"] = labels[labels != labels.iloc[0]].iloc[0]
    rebatched.obs["half"] = np.arange(250) // 125
    models = [
        *(sgt.tl.fit(other, reference) for other in (query, query[1:], query[:, 1:], deeper, renamed)),
        *(sgt.tl.fit(query, other) for other in (relabelled, cells[290:590])),
        *(sgt.tl.fit(other, reference, batch_key="half") for other in (query, rebatched)),
        sgt.tl.fit(query, reference, rng=1),
        sgt.tl.fit(query, reference, network="sage"),
    ]
    assert len({model.run_id for model in models}) == len(models)
