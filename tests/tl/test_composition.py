import warnings

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import scgraphtransfer as sgt
from scgraphtransfer.datasets._multiome import multiome


def result(sizes=(50, 30, 0), unknown=20, *, doubt=0.0, types=("T", "B", "NK")):
    """Cells of each type in turn, then unknown ones that are labelled as the first. T and B doubt one another."""
    codes = np.repeat([0, 1, 2, 0], [*sizes, unknown])
    is_new = np.arange(len(codes)) >= sum(sizes)
    obs = {
        "sgt_label": pd.Categorical.from_codes(codes, types),
        "sgt_reliability": np.where(is_new, "unknown", "confident"),
        "sgt_novelty": is_new.astype(float),
    }
    probabilities = np.array([[1 - doubt, doubt, 0], [doubt, 1 - doubt, 0], [0, 0, 1]])[codes]
    return ad.AnnData(
        obs=pd.DataFrame(obs, np.arange(len(codes)).astype(str)),
        obsm={"sgt_probabilities": probabilities},
        uns={"sgt": {"classes": np.array(types), "params": {"recipe": "tuned"}}},
    )


def counts(query):
    return sgt.tl.composition(query)[["label", "n_cells"]].fillna("blank").to_numpy().tolist()


def widths(query):
    table = sgt.tl.composition(query).set_index("label")
    return table["high"] - table["low"]


def test_each_group_lists_every_type_and_the_unknown_cells():
    query = result()
    query.obs["sample"] = pd.Categorical(np.repeat(["b", None, "a"], [60, 10, 30]), ["b", "empty", "a"])
    table = sgt.tl.composition(query, "sample")
    assert [*table] == ["group", "label", "n_cells", "share", "low", "high"]
    assert table["group"].tolist() == [*"bbbbaaaa"]
    assert table["label"].tolist() == ["T", "B", "NK", "unknown"] * 2
    assert table["n_cells"].tolist() == [50, 10, 0, 0, 0, 10, 0, 20]
    np.testing.assert_allclose(table["share"], table["n_cells"] / np.repeat([60, 30], 4))
    pd.testing.assert_frame_equal(table[4:].reset_index(drop=True), sgt.tl.composition(query[70:], "sample"))


def test_without_doubt_the_interval_is_that_of_sampling():
    table = sgt.tl.composition(result())
    expected = [binomtest(n, 100).proportion_ci(0.9, "wilson") for n in table["n_cells"]]
    np.testing.assert_allclose(table[["low", "high"]], expected, atol=1e-4)


def test_doubt_widens_the_rivals_alone_and_more_cells_do_not_remove_it():
    sure, doubted = (widths(result((50_000, 30_000, 20_000), 0, doubt=doubt)) for doubt in (0, 0.05))
    assert (sure < 0.01).all()
    assert (doubted[["T", "B"]] > 0.1).all()
    assert doubted["NK"] == pytest.approx(sure["NK"])


def test_novelty_lets_a_type_be_rarer_and_new_cells_commoner():
    query = result((5000, 3000, 0), 0)
    query.obs["sgt_novelty"] = np.where(query.obs["sgt_label"] == "B", 0.4, 0)
    table = sgt.tl.composition(query).set_index("label")
    assert table.loc["B", "low"] < 0.2 < table.loc["unknown", "high"]
    assert table.loc["B", "high"] < 0.39
    query.uns["sgt"]["params"]["recipe"] = "published"  # Its novelty only repeats its probabilities.
    assert (widths(query) < 0.02).all()


def test_renaming_changes_only_the_name_and_merging_removes_the_doubt_between():
    query = result(doubt=0.2)
    before, labels = widths(query), query.obs["sgt_label"].astype(str)
    query.obs["sgt_label"] = labels.replace({"T": "T cell"})
    pd.testing.assert_series_equal(widths(query).sort_index(), before.rename({"T": "T cell"}).sort_index())
    query.obs["sgt_label"] = "lymphoid"
    assert counts(query) == [["NK", 0], ["lymphoid", 80], ["unknown", 20]]
    assert widths(query)["lymphoid"] == pytest.approx(widths(result((80, 0, 0)))["T"])


def test_the_users_own_labels_are_counted():
    query = result((50, 29, 1))
    labels = query.obs["sgt_label"].astype(str)
    labels.iloc[:6] = ["B", "B", "B", "", "nan", "unknown"]
    labels.iloc[79:95] = "DC"  # With the only NK cell, which does not make it a new name for NK.
    query.obs["sgt_label"] = labels
    assert counts(query) == [["T", 44], ["B", 32], ["NK", 0], ["DC", 16], ["blank", 2], ["unknown", 6]]
    assert widths(query)["DC"] == pytest.approx(widths(result((84, 16, 0), 0))["B"])


@pytest.mark.parametrize(
    ("types", "last"),
    [(["T", "unknown", "NK"], "(unknown)"), (["T", "unknown", "(unknown)"], "((unknown))"), ([7, 0, 2], "unknown")],
)
def test_any_type_keeps_its_name(types, last):
    assert counts(result(types=types)) == [[types[0], 50], [types[1], 30], [types[2], 0], [last, 20]]


@pytest.mark.parametrize("kind", ["modality", "multiome", "published"])
def test_a_real_result_is_counted_by_a_column_of_its_peaks_and_not_changed(kind):
    data = sgt.datasets.simulate_multiome(300, n_genes=300, n_peaks=3000, n_types=4)
    query = multiome(data["rna"].copy(), data["atac"][:19:-1].copy()) if kind == "multiome" else data
    reference = data["rna"] if kind == "multiome" else None
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of the small size.
        sgt.tl.transfer_labels(query, reference, recipe="published" if kind == "published" else "tuned", progress=False)
    before = repr(query)
    table = sgt.tl.composition(query, "atac:cell_type" if kind == "multiome" else "cell_type")
    obs = (query if kind == "multiome" else query["atac"]).obs.loc[query["atac"].obs_names]
    labels = obs["sgt_label"].astype(str).mask(obs["sgt_reliability"] == "unknown", "unknown")
    expected = labels.groupby(query["atac"].obs["cell_type"].astype(str)).value_counts()
    assert table.query("n_cells > 0").set_index(["group", "label"])["n_cells"].to_dict() == expected.to_dict()
    assert table["share"].between(table["low"], table["high"]).all()
    assert repr(query) == before


def test_what_cannot_be_counted_is_refused():
    query = result()
    query.obs["depth"] = np.linspace(0, 1, 100)
    with pytest.raises(ValueError, match="must hold groups"):
        sgt.tl.composition(query, "depth")
    with pytest.raises(ValueError, match="no cells"):
        sgt.tl.composition(query[:0])
    del query.obsm["sgt_probabilities"]
    with pytest.raises(ValueError, match="need `obsm"):
        sgt.tl.composition(query)


def test_cells_without_counts_are_not_counted_as_a_type():
    human, mouse = sgt.datasets.pancreas()
    mouse.X = mouse.X.multiply((np.arange(mouse.n_obs) >= 600)[:, None]).tocsr()
    sgt.tl.transfer_labels(mouse, human)
    table = sgt.tl.composition(mouse)
    assert table["n_cells"][table["label"].isna()].tolist() == [600]
