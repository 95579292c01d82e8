import json
import pickle
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch

import scgraphtransfer as sgt
from scgraphtransfer._model import to_device
from scgraphtransfer._model._storage import FORMAT_VERSION
from scgraphtransfer._model._tree import take_apart


@pytest.fixture
def path(models, tmp_path):
    models["rna"].save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, change):
    with ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members.pop("model.json"))
    change(header, members)
    with ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(header)}).items():
            archive.writestr(name, content)


def assert_survives_saving(model, cells, path):
    model.save(path)
    loaded = sgt.Model.load(path)
    for name in ("colors", "params", "history", "notes", "run_id"):
        assert getattr(loaded, name) == getattr(model, name)
    pd.testing.assert_index_equal(loaded.classes, model.classes)
    ours, theirs = (sgt.tl.predict(cells, each, copy=True) for each in (loaded, model))
    pd.testing.assert_frame_equal(ours.obs, theirs.obs, atol=1e-5)
    for key in ("X_sgt", "sgt_probabilities", "sgt_density", "sgt_anchors"):
        np.testing.assert_allclose(ours.obsm[key], theirs.obsm[key], atol=1e-5)


def test_a_loaded_model_gives_the_same_results(model, later, tmp_path):
    assert_survives_saving(model, later, str(tmp_path / "no suffix"))
    assert [file.name for file in tmp_path.iterdir()] == ["no suffix"]


@pytest.mark.parametrize("network", ["gat", "sage", "chebyshev", "gwnn", "hyperbolic"])
def test_every_network_is_saved(multiome, tmp_path, network):
    rna, recipe = multiome["rna"], sgt.Recipe(n_steps=3)
    model = sgt.tl.fit(rna[:100].copy(), rna[100:200].copy(), network=network, recipe=recipe)
    assert_survives_saving(model, rna[200:300].copy(), tmp_path / "model")


@pytest.mark.filterwarnings("ignore:From 0.4 .update:FutureWarning")
def test_a_model_of_multiomes_is_saved(multiome, tmp_path):
    model = sgt.tl.fit(multiome[:200].copy(), multiome[200:400].copy())
    assert_survives_saving(model, multiome[400:500].copy(), tmp_path / "model")


@pytest.mark.parametrize("names", [[7, 0, -1, 2**40], ["Tem/Temra", '<b>"β"\n', "7", "type"]])
def test_labels_are_any_text_or_integers(multiome, tmp_path, names):
    reference = multiome["rna"][:200].copy()
    reference.obs["cell_type"] = reference.obs["cell_type"].cat.rename_categories(names)
    reference.uns["cell_type_colors"] = ["red", "green", "blue", "#000000"]
    query = multiome["rna"][200:300].copy()
    assert_survives_saving(sgt.tl.fit(query, reference), query, tmp_path / "model")
    assert sgt.Model.load(tmp_path / "model").classes.tolist() == names


def test_the_file_holds_each_array_once_and_no_pickle(model, tmp_path):
    model.save(tmp_path / "model")
    with ZipFile(tmp_path / "model") as archive:
        contents = [archive.read(name) for name in archive.namelist() if name != "model.json"]
    assert len(set(contents)) == len(contents)
    assert {np.load(BytesIO(content), allow_pickle=False).dtype.kind for content in contents} <= set("biufU")


def test_a_failed_save_keeps_the_earlier_file(models, path, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    earlier = path.read_bytes()
    monkeypatch.setattr(ZipFile, "writestr", fail)
    with pytest.raises(OSError, match="No space"):
        models["atac"].save(path)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


def test_paths_that_cannot_be_used(models, tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        models["rna"].save(tmp_path / "absent" / "model")
    with pytest.raises(FileExistsError, match="it is a folder"):
        models["rna"].save(tmp_path)
    with pytest.raises(FileNotFoundError):
        sgt.Model.load(tmp_path / "absent")


@pytest.mark.parametrize("share", [0.001, 0.3, 0.6, 0.9])
def test_a_damaged_file_is_refused(path, share):
    content = path.read_bytes()
    place = int(share * len(content))
    for damaged in (content[:place], content[:place] + b"damage" * 50 + content[place + 300 :]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="model is damaged or incomplete"):
            sgt.Model.load(path)


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", np.ones(3))
    (tmp_path / "empty").touch()
    (tmp_path / "pickle").write_bytes(pickle.dumps({"weights": [1.0]}))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{path.name} is not a model saved by scgraphtransfer"):
            sgt.Model.load(path)


def test_a_newer_file_is_refused(path):
    rewrite(path, lambda header, _: header.update(format_version=FORMAT_VERSION + 1, written_by="9.0"))
    with pytest.raises(ValueError, match=r"from scgraphtransfer 9\.0, .* Upgrade scgraphtransfer"):
        sgt.Model.load(path)


def test_a_file_cannot_name_a_class(path):
    rewrite(path, lambda header, _: header["model"].update(type="fractions.Fraction"))
    with pytest.raises(ValueError, match=r"damaged .*found fractions\.Fraction in place of"):
        sgt.Model.load(path)


def test_a_pickled_array_is_not_loaded(path):
    np.save(content := BytesIO(), np.array([{}]))
    rewrite(path, lambda header, members: members.update({header["arrays"][0]: content.getvalue()}))
    with pytest.raises(ValueError, match=r"damaged .*allow_pickle"):
        sgt.Model.load(path)


def test_moving_a_model_moves_every_tensor_and_leaves_the_original(model):
    def devices(tree):
        return [array.device.type for array in take_apart(tree)[1] if isinstance(array, torch.Tensor)]

    moved = to_device(model, torch.device("meta"))
    assert set(devices(model)) == {"cpu"}
    assert devices(moved) == ["meta"] * len(devices(model))
    assert to_device(model, torch.device("cpu")) is model


@pytest.mark.parametrize("backend", ["auto", "torch"])
@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_files_of_every_format_keep_their_labels(format_version, modality, backend):
    """If this fails, users' saved models have broken. See `FORMAT_VERSION`, and do not rebuild the files."""
    path = Path(__file__).parent / "data" / f"format{format_version}_{modality}.sgt"
    cells = ad.read_h5ad(path.with_suffix(".h5ad"))
    sgt.tl.predict(cells, sgt.Model.load(path), backend=backend)
    clear = cells.obs[cells.obs["is_clear"]]
    assert clear["expected_label"].nunique() > 1
    assert clear["sgt_label"].tolist() == clear["expected_label"].tolist()
    np.testing.assert_allclose(cells.obsm["X_sgt"], cells.obsm["expected_embedding"], atol=0.02)
    assert path.stat().st_size < 300_000
