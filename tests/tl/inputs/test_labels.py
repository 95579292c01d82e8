"""How the reference is labelled."""

import numpy as np
import pandas as pd
import pytest

from .checks import MIN_AGREEMENT, agreement, assert_close, assert_refused, assert_same, note, transfer


@pytest.mark.parametrize("missing", [np.nan, "nan"])
def test_unlabelled_cells_are_left_out_but_embedded(pair, missing):
    query, reference = pair.copies()
    labelled = np.arange(reference.n_obs) % 5 > 0
    reference.obs["cell_type"] = reference.obs["cell_type"].astype(object).where(labelled, missing)
    without = transfer(query, reference[labelled].copy(), copy=True)
    assert_same(transfer(query, reference), without)
    assert f"{(~labelled).sum()} cells without a label" in note(query, "labels")
    assert np.isfinite(reference.obsm["X_sgt"]).all()
    assert reference.obsm["X_sgt"].any(axis=1).all()


def test_unused_categories_order_and_colours(pair):
    query, reference = pair.copies()
    used = reference.obs["cell_type"].cat.categories.tolist()[::-1]
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.set_categories(["unused", *used])
    reference.uns["cell_type_colors"] = colors = [f"#0000{i:02x}" for i in range(len(used) + 1)]
    transfer(query, reference)
    assert_close(query, pair.clean)  # The order of the types decides which of the seed's numbers each one gets.
    assert query.obs["sgt_label"].cat.categories.tolist() == used
    assert query.uns["sgt_label_colors"] == colors[1:]


NAMES = {
    "integers": lambda codes: codes.astype(np.int64) * 5 - 1,
    "nullable integers": lambda codes: codes.astype("Int64"),
    "floats": lambda codes: codes.astype(float),
    "odd text": lambda codes: codes.map("CD4+ Tem/Temra β細胞 ${}".format),
    "string dtype": lambda codes: codes.map("type {}".format).astype("string"),
}


@pytest.mark.parametrize("kind", NAMES)
def test_names_of_types(rna, kind):
    query, reference = rna.copies()
    reference.obs["kind"] = NAMES[kind](reference.obs["cell_type"].cat.codes)
    transfer(query, reference, label_key="kind")
    assert query.obs["sgt_label"].tolist() == NAMES[kind](rna.clean.obs["sgt_label"].cat.codes).tolist()


@pytest.mark.parametrize("name", ["rna", pytest.param("blood", marks=pytest.mark.slow)])
def test_class_of_one_cell(request, name):
    pair = request.getfixturevalue(name)
    query, reference = pair.copies()
    reference.obs["cell_type"] = ["single", *reference.obs["cell_type"].iloc[1:]]
    assert_close(transfer(query, reference), pair.clean)
    assert "single" in query.obs["sgt_label"].cat.categories


def test_hundreds_of_classes(rna):
    query, reference = rna.copies()
    types = reference.obs["cell_type"]
    pairs = types.groupby(types, observed=True).cumcount() // 2
    reference.obs["cell_type"] = [f"{name}|{number}" for name, number in zip(types, pairs, strict=True)]
    transfer(query, reference)
    assert query.obsm["sgt_probabilities"].shape[1] == reference.obs["cell_type"].nunique() > 250
    assert agreement(query.obs["sgt_label"].str.split("|").str[0], rna.clean.obs["sgt_label"]) >= MIN_AGREEMENT


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (lambda n: "beta", "at least two cell types, but it holds 'beta'"),
        (lambda n: pd.Categorical(["beta"] * n, ["alpha", "beta"]), "at least two cell types, but it holds 'beta'"),
        (lambda n: None, "at least two cell types, but it holds none"),
        (lambda n: np.linspace(0, 1, n), "values such as '0.0', .*not cell types"),
    ],
    ids=["one class", "one used class", "all missing", "measurements"],
)
def test_unusable_labels(rna, labels, message):
    query, reference = rna.copies()
    reference.obs["cell_type"] = labels(reference.n_obs)
    assert_refused(message, query, reference)


def test_wrong_label_key(rna):
    assert_refused(
        "`label_key='celltype'` is not a column.*Likely columns: 'cell_type'", *rna.copies(), label_key="celltype"
    )
