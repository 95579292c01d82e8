"""Every function follows `sgt_label` as the user has left it."""

from importlib.util import find_spec

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import scgraphtransfer as sgt
from tests.pl import drawn

A, B, C, D = TYPES = [f"Simulated {lineage}.1" for lineage in range(1, 5)]

EDITS = {
    "renamed": lambda labels: labels.cat.rename_categories({A: "mine"}),
    "swapped": lambda labels: labels.cat.rename_categories({A: B, B: A}),
    "reordered": lambda labels: labels.cat.reorder_categories(TYPES[::-1]),
    "numbered": lambda labels: labels.cat.rename_categories([3, 2, 1, 0]),
    "text": lambda labels: labels.astype(str),
    "merged": lambda labels: labels.astype(str).replace({A: "mine", B: "mine"}),
    "absorbed": lambda labels: labels.mask(labels == A, B),
    "blanked": lambda labels: labels.mask(labels == A),
    "blanked as text": lambda labels: labels.astype(str).replace({A: "nan"}),
}


@pytest.fixture(params=EDITS)
def edited(request, atac):
    """The query, with its former labels in `before`, and the label that each of those now is, if it is any."""
    before = atac.obs["before"] = atac.obs["sgt_label"]
    assert before.cat.categories.tolist() == TYPES
    after = atac.obs["sgt_label"] = EDITS[request.param](before)
    return atac, {old: new for old, new in zip(before, after, strict=True) if str(new) != "nan"}


@pytest.fixture
def figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def test_clusters(edited):
    atac, now = edited
    table = sgt.tl.label_clusters(atac, "before")
    assert table["label"].dropna().astype(str).to_dict() == {old: str(new) for old, new in now.items()}
    assert table["purity"].tolist() == [old in now for old in TYPES]


@pytest.mark.usefixtures("figures")
def test_marker_peaks(edited):
    atac, now = edited
    table = sgt.tl.marker_peaks(atac, n_peaks=5)
    assert set(table["label"]) == set(map(str, now.values()))
    for row in table.itertuples():
        is_open = atac[atac.obs["sgt_label"].astype(str) == row.label, row.peak].X.toarray() > 0
        assert row.open_in_label == pytest.approx(is_open.mean())
        assert row.open_in_label > 2 * row.open_in_others
    ax = sgt.pl.marker_peaks(atac, show=False)
    assert drawn.names(ax.yaxis) == table["peak"].tolist()
    assert drawn.names(ax.xaxis) == table["label"].unique().tolist()


def test_the_normal_cells_of_copy_numbers(edited):
    atac, now = edited
    sgt.tl.cnv_scores(atac, normal=str(now[B]))
    normal = (atac.obs["sgt_label"] == now[B]) & (atac.obs["sgt_reliability"] != "unknown")
    assert atac.uns["sgt_cnv"]["n_normal_cells"] == normal.sum()


@pytest.mark.skipif(find_spec("dgl") is None, reason="needs DGL")
def test_the_graph(edited):
    atac, now = edited
    names = [*TYPES, *(str(new) for new in pd.Categorical(atac.obs["sgt_label"]).categories if new not in TYPES)]
    expected = [names.index(str(now[old])) if old in now else -1 for old in atac.obs["before"]]
    assert sgt.tl.to_dgl(atac).ndata["label"].tolist() == expected


def test_a_renamed_label_keeps_its_weights_and_a_split_one_gets_its_own(atac):
    before = sgt.tl.marker_peaks(atac, n_peaks=3)
    labels = atac.obs["sgt_label"].astype(str).replace({A: "renamed"})
    part = ((labels == B) & (np.arange(atac.n_obs) % 2 == 0)).to_numpy()
    atac.obs["sgt_label"] = labels.mask(part, "part")
    counts = atac.X.toarray()
    counts[:, :3] = part[:, None]
    atac.X = counts
    after = sgt.tl.marker_peaks(atac, n_peaks=3)
    for column in ("peak", "score"):
        assert after.query("label == 'renamed'")[column].tolist() == before[before["label"] == A][column].tolist()
    assert set(after.query("label == 'part'")["peak"]) == set(atac.var_names[:3])


def test_numbered_types_are_still_found_as_text(atac):
    atac.uns["sgt"]["classes"] = np.arange(4)
    atac.obs["sgt_label"] = atac.obs["sgt_label"].cat.codes
    numbers = sgt.tl.marker_peaks(atac)
    assert numbers["label"].unique().tolist() == [0, 1, 2, 3]
    atac.obs["sgt_label"] = atac.obs["sgt_label"].astype(str)
    pd.testing.assert_frame_equal(sgt.tl.marker_peaks(atac).astype({"label": int}), numbers.astype({"label": int}))


@pytest.mark.usefixtures("figures")
def test_without_counts_the_plot_leaves_out_the_labels_that_were_regrouped(atac):
    atac.obs["sgt_label"], atac.X = EDITS["merged"](atac.obs["sgt_label"]), None
    with pytest.warns(UserWarning, match="get no marker peaks"):
        assert drawn.names(sgt.pl.marker_peaks(atac, show=False).xaxis) == [C, D]


def test_with_no_label_left_nothing_is_called_a_type(atac):
    atac.obs["sgt_label"] = None
    assert sgt.tl.label_clusters(atac)["label"].isna().all()
    assert sgt.tl.marker_peaks(atac).empty
