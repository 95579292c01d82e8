"""MuData, repeated calls, copies, and saving the result."""

import anndata as ad
import mudata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc

import scgraphtransfer as sgt

from .checks import (
    agreement,
    assert_refused,
    assert_same,
    differences,
    mudata_of,
    note,
    quietly,
    snapshot,
    transfer,
)

COLUMNS = [f"sgt_{name}" for name in ("label", "confidence", "novelty", "reliability", "confident_label")]


def unpaired(pair):
    query, reference = pair.copies()
    query.obs_names = "query " + query.obs_names
    return mudata_of(rna=reference, atac=query)


def paired(pair):
    query, reference = pair.copies()
    return mudata_of(rna=reference, atac=query)


def overlapping(pair):
    query, reference = pair.copies()
    query.obs_names = [*reference.obs_names[:100][::-1], *("query " + query.obs_names[100:])]
    return mudata_of(rna=reference, atac=query)


def repeated(pair):
    query, reference = pair.copies()
    with quietly():
        query.obs_names = [f"AAAC{i % 50}-1" for i in range(query.n_obs)]
        reference.obs_names = [f"AAAC{i % 70}-1" for i in range(reference.n_obs)]
    return mudata_of(rna=reference, atac=query)


def assert_shown_in_parent(mdata, name="atac"):
    position = np.ravel(mdata.obsmap[name]).astype(int) - 1
    for column in COLUMNS:
        shown = mdata.obs[f"{name}:{column}"]
        pd.testing.assert_extension_array_equal(
            shown[position >= 0].array, mdata[name].obs[column].iloc[position[position >= 0]].array
        )
        assert shown[position < 0].isna().all()


@pytest.mark.parametrize("make", [unpaired, paired, overlapping, repeated])
def test_mudata(simulated, make):
    mdata = transfer(make(simulated))
    assert_same(mdata["atac"], simulated.clean)
    assert_shown_in_parent(mdata)
    assert "X_sgt" in mdata["rna"].obsm


@pytest.mark.parametrize("make", [unpaired, paired])
def test_result_outlasts_an_update(simulated, make):
    mdata = transfer(make(simulated))
    with quietly():
        mdata.update()
    assert_shown_in_parent(mdata)


def test_other_modality_names(pair):
    query, reference = pair.copies()
    mdata = mudata_of(protein=reference[:, :3].copy(), new=query, atlas=reference)
    assert_refused("no modality 'rna'. Pass `reference_mod`: one of 'protein', 'new', 'atlas'", mdata)
    transfer(mdata, reference_mod="atlas", query_mod="new")
    assert_same(mdata["new"], pair.clean)
    assert_shown_in_parent(mdata, "new")


@pytest.mark.parametrize("column", ["kind", "rna:kind"])
def test_labels_in_mdata_obs(simulated, column):
    mdata = overlapping(simulated)
    mdata.obs[column] = mdata["rna"].obs["cell_type"]
    assert_same(transfer(mdata, label_key="kind")["atac"], simulated.clean)
    assert f"mdata.obs[{column!r}]" in note(mdata["atac"], "labels")


def test_modality_filtered_without_an_update(simulated):
    mdata = unpaired(simulated)
    mdata.mod["atac"] = mdata["atac"][:9:-1].copy()
    expected = transfer(mdata["atac"].copy(), mdata["rna"].copy())
    assert_same(transfer(mdata)["atac"], expected)
    assert mdata.obs["atac:sgt_label"].dropna().to_dict() == expected.obs["sgt_label"].to_dict()


def test_modality_renamed_without_an_update(simulated):
    mdata = unpaired(simulated)
    mdata.mod["atac"] = simulated.query.copy()
    assert_refused(r"no longer lines up.*`mdata.update\(\)`", mdata)
    with quietly():
        mdata.update()
    assert_same(transfer(mdata)["atac"], simulated.clean)


def test_multiome_with_a_third_modality(simulated):
    """Some of its cells have neither genes nor peaks."""
    peaks, genes = simulated.copies()
    mdata = mudata_of(rna=genes[10:].copy(), atac=peaks[10:].copy(), protein=genes[:, :3].copy())
    transfer(mdata, genes)
    assert "confident" not in mdata.obs["sgt_reliability"][genes.obs_names[:10]].tolist()
    assert agreement(mdata.obs["sgt_label"][genes.obs_names[10:]], genes.obs["cell_type"].iloc[10:]) > 0.9


def test_view_of_a_mudata(simulated):
    view = unpaired(simulated)[np.arange(2 * simulated.query.n_obs)]
    assert_refused(r"view of a MuData.*`copy\(\)`", view)
    assert_same(transfer(view, copy=True)["atac"], simulated.clean)


@pytest.mark.parametrize("copy", [False, True])
def test_backed_mudata(simulated, tmp_path, copy):
    path = tmp_path / "data.h5mu"
    with quietly():
        unpaired(simulated).write(path)
        content, mdata = path.read_bytes(), mudata.read_h5mu(path, backed=True)
    result = transfer(mdata, copy=copy)
    mdata.file.close()
    assert_same(result["atac"], simulated.clean)
    assert_shown_in_parent(result)
    assert path.read_bytes() == content


def test_order_of_a_multiomes_modalities(simulated):
    """Cells are paired by name, as the query and as the reference."""
    with quietly():
        query, reference = paired(simulated)[::2].copy(), paired(simulated)[1::2].copy()
    clean = transfer(query, reference, copy=True)
    query, reference = (mudata_of(rna=side["rna"], atac=side["atac"][::-1].copy()) for side in (query, reference))
    transfer(query, reference)
    assert agreement(query.obs["sgt_label"][clean.obs_names], clean.obs["sgt_label"]) >= 0.97


def test_second_call_changes_nothing(pair):
    mdata = transfer(unpaired(pair))
    first = snapshot(mdata)
    assert differences(first, snapshot(transfer(mdata))) == []


def test_second_call_leaves_nothing_of_the_first(simulated):
    mdata, fresh = unpaired(simulated), unpaired(simulated)
    mdata["rna"].uns["cell_type_colors"] = ["red", "green", "blue", "black"]
    transfer(mdata)
    del mdata["rna"].uns["cell_type_colors"]
    for each in (mdata, fresh):
        each["rna"].obs["coarse"] = each["rna"].obs["cell_type"].cat.codes // 3
        transfer(each, label_key="coarse", method="scgcn")
    assert differences(snapshot(mdata), snapshot(fresh)) == []


def test_failed_second_call_keeps_the_first(simulated):
    assert_refused("the peaks are of hg38", transfer(unpaired(simulated)), genome="hg19")


def test_two_results_side_by_side(simulated):
    mdata = transfer(unpaired(simulated))
    transfer(mdata, method="scgcn", key_added="other")
    query = mdata["atac"]
    assert_same(query, simulated.clean)
    assert [query.uns[key]["params"]["method"] for key in ("sgt", "other")] == ["hyganno", "scgcn"]
    fields = {path for path in snapshot(mdata) if "/uns/" not in path}
    assert {path.replace("sgt", "other") for path in fields if "sgt" in path} == {p for p in fields if "other" in p}


@pytest.mark.parametrize("key", ["", "a/b", None])
def test_unusable_key(rna, key):
    assert_refused("`key_added` must be a name without a slash", *rna.copies(), key_added=key)


def test_copy(pair):
    assert_same(transfer(*pair.copies(), copy=True), pair.clean)
    copy = transfer(unpaired(pair), copy=True)
    assert_same(copy["atac"], pair.clean)
    assert "X_sgt" in copy["rna"].obsm


def test_missing_or_wrong_arguments(rna):
    query, _ = rna.copies()
    assert_refused("Pass the labelled `reference`", query)
    assert_refused("the same object", query, query)
    for copy in (False, True):
        with pytest.raises(TypeError, match="Expected an AnnData or a MuData, but got DataFrame"):
            sgt.tl.transfer_labels(query.to_df(), query, copy=copy)


def saved_and_read(data, path):
    with quietly():
        if path.suffix == ".zarr":
            data.write_zarr(path)
            return (ad if isinstance(data, ad.AnnData) else mudata).read_zarr(path)
        data.write(path)
        return ad.read_h5ad(path) if path.suffix == ".h5ad" else mudata.read_h5mu(path)


def assert_kept(read, written):
    """Compare the fields of a result."""
    for column in [column for column in written.obs if "sgt" in column]:
        np.testing.assert_equal(read.obs[column].tolist(), written.obs[column].tolist())
    for slot in ("obsm", "obsp", "varm"):
        kept, made = ({k: v for k, v in getattr(data, slot).items() if "sgt" in k} for data in (read, written))
        assert differences(snapshot(kept), snapshot(made)) == []
    for key in [key for key in written.uns if "sgt" in key]:
        np.testing.assert_equal(read.uns[key], written.uns[key])
    for name in getattr(written, "mod", ()):
        assert_kept(read[name], written[name])


def relabel(reference, kind):
    codes = reference.obs["cell_type"].cat.codes
    names = {"text": codes.map("CD4+ Tem/Temra β {}".format), "integers": codes, "booleans": codes > 0}[kind]
    reference.obs["kind"] = names.astype("category")
    reference.uns["kind_colors"] = np.array([f"#0000{i:02x}" for i in range(names.nunique())])


@pytest.mark.parametrize("suffix", [".h5ad", ".zarr"])
@pytest.mark.parametrize("kind", ["text", "integers", "booleans"])
def test_anndata_is_saved(pair, tmp_path, suffix, kind):
    query, reference = pair.copies()
    relabel(reference, kind)
    transfer(query, reference, label_key="kind")
    assert_kept(saved_and_read(query, tmp_path / f"query{suffix}"), query)
    assert_kept(saved_and_read(reference, tmp_path / f"reference{suffix}"), reference)


@pytest.mark.parametrize("suffix", [".h5mu", ".zarr"])
@pytest.mark.parametrize("form", ["unpaired", "multiome", "incomplete multiome"])
def test_mudata_is_saved(simulated, tmp_path, suffix, form):
    peaks, genes = simulated.copies()
    relabel(genes, "text")
    if form == "unpaired":
        peaks.obs_names = "query " + peaks.obs_names
        mdata = transfer(mudata_of(rna=genes, atac=peaks), label_key="kind")
    else:
        lacking = 10 * (form != "multiome")
        mdata = mudata_of(rna=genes[lacking:].copy(), atac=peaks[: peaks.n_obs - lacking].copy())
        assert transfer(mdata, genes, label_key="kind").obs["sgt_label"].notna().all()
    with quietly():
        written = mdata.copy()
    assert_kept(saved_and_read(mdata, tmp_path / f"data{suffix}"), written)


@pytest.mark.slow
def test_scanpy_finds_neighbours_in_a_large_result(pancreas):
    """Beyond 8,192 cells scanpy turns to pynndescent, whose releases do not all work with each of scanpy's."""
    rng = np.random.default_rng(0)
    with quietly():
        query = ad.concat([pancreas.mouse] * 5, index_unique="-")
    query.X.data = rng.binomial(query.X.data.astype(int), 0.7).astype(np.float32)
    transfer(query, pancreas.human.copy())
    with quietly():
        sc.pp.neighbors(query, use="obsm.X_sgt")
    cell, neighbour = query.obsp["distances"].nonzero()
    assert len(cell) > 10 * query.n_obs > 81_920
    assert agreement(*(query.obs["cell_type"].iloc[cells] for cells in (cell, neighbour))) > 0.9
