"""What one run leaves for the next."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import scgraphtransfer as sgt
from tests.tl.inputs.checks import mudata_of, quietly

pytestmark = pytest.mark.filterwarnings("ignore:From 0.4 .update:FutureWarning")


@pytest.fixture(scope="module")
def multiome():
    return sgt.datasets.simulate_multiome(900, n_genes=600, n_peaks=4000, n_types=4)


def test_a_labelled_query_keeps_its_embedding_when_it_becomes_a_reference(multiome):
    first, second, third = (multiome["rna"][start::3].copy() for start in range(3))
    sgt.tl.transfer_labels(second, first)
    own = second.obsm["X_sgt"].copy()
    sgt.tl.transfer_labels(third, second, label_key="sgt_label")
    np.testing.assert_array_equal(second.obsm["X_sgt"], own)
    assert second.obsm["X_sgt_reference"].shape == (second.n_obs, third.obsm["X_sgt"].shape[1])
    assert second.uns["sgt_reference_run_id"] == third.uns["sgt"]["run_id"] != second.uns["sgt"]["run_id"]
    for pair in ((second, first), (third, second)):
        plt.close(sgt.pl.embedding(*pair, show=False)[0].figure)


def test_a_new_run_leaves_no_field_of_an_older_one(multiome):
    query = multiome[:400].copy()
    sgt.tl.transfer_labels(query, multiome["rna"][400:].copy())
    query.obs["sgt_cluster"] = "0"
    sgt.tl.transfer_labels(query)
    assert "sgt" in query["atac"].uns
    assert "sgt" not in query.uns
    assert not [column for column in query.obs if column.startswith("sgt_")]
    assert "sgt_probabilities" not in query.obsm


def test_peak_weights_are_of_the_sample_that_they_are_written_to(multiome):
    model = sgt.tl.fit(multiome["atac"][:300].copy(), multiome["rna"][600:].copy())
    later = multiome["atac"][300:600].copy()
    label = later.obs["cell_type"].cat.categories[0]
    counts, peak = later.X.toarray(), np.argmin(later.X.sum(0))
    counts[:, peak] = later.obs["cell_type"] == label
    later.X = counts
    sgt.tl.predict(later, model)
    weights = later.varm["sgt_peak_weights"][:, model.classes.get_loc(label)]
    assert weights[peak] > np.quantile(weights, 0.99)


def test_a_multiome_cell_is_as_new_as_either_modality_says(multiome):
    reference = multiome["rna"][400:]
    left_out = reference.obs["cell_type"].cat.categories[-1]
    reference = reference[reference.obs["cell_type"] != left_out].copy()
    parts = {name: multiome[name][:400].copy() for name in ("rna", "atac")}
    with quietly():
        alone = [sgt.tl.transfer_labels(part, reference, copy=True).obs["sgt_novelty"] for part in parts.values()]
        joint = sgt.tl.transfer_labels(mudata_of(**parts), reference, copy=True).obs
    np.testing.assert_allclose(joint["sgt_novelty"], np.maximum(*alone), atol=0.02)
    assert (joint["sgt_reliability"][parts["rna"].obs["cell_type"] == left_out] == "unknown").mean() > 0.9


def test_a_recipe_leaves_unset_settings_to_the_kind_of_query(multiome):
    query = multiome["atac"][:300].copy()
    sgt.tl.transfer_labels(query, multiome["rna"][300:].copy(), recipe=sgt.Recipe(n_steps=7))
    settings = query.uns["sgt"]["params"]["settings"]
    assert settings["n_steps"] == 7
    assert settings["likelihood_weight"] == sgt.Recipe.tuned("atac").likelihood_weight != sgt.Recipe().likelihood_weight


def test_a_multiome_takes_a_recipe(multiome):
    query = multiome[:300].copy()
    sgt.tl.transfer_labels(query, multiome["rna"][300:].copy(), recipe=sgt.Recipe(n_steps=7))
    assert {len(losses) for losses in query.uns["sgt"]["history"].values()} == {7}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"query_covariance": 5}, "at most 1"), ({"n_steps": 2.5}, "a whole number"), ({"n_genes": 0}, "at least 1")],
)
def test_a_recipe_refuses_what_it_cannot_use(settings, message):
    with pytest.raises(ValueError, match=message):
        sgt.Recipe(**settings)


def test_a_published_recipe_is_not_bent_in_silence(multiome):
    query, reference = multiome["rna"][:200].copy(), multiome["rna"][200:400].copy()
    with pytest.raises(ValueError, match="batch_key"):
        sgt.tl.transfer_labels(query, reference, recipe="published", batch_key="cell_type")
    with pytest.raises(ValueError, match="HyGAnno needs a query of peaks"):
        sgt.tl.transfer_labels(query, reference, recipe=sgt.Recipe.published("hyganno"))
    sgt.tl.transfer_labels(query, reference, recipe=sgt.Recipe.published("scgcn"))
    assert query.uns["sgt"]["params"]["recipe"] == "published"
