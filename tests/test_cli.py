import gzip
import re
import shutil
import tarfile
from importlib.metadata import version
from pathlib import Path

import anndata as ad
import h5py
import matplotlib.image
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import hstack

import scgraphtransfer as sgt
from scgraphtransfer._cli import main
from scgraphtransfer._cli._inputs import read_cell_labels, read_cells

pytestmark = pytest.mark.filterwarnings("ignore:From 0.4 .update:FutureWarning", "ignore:The transfer is in doubt")


@pytest.fixture(scope="module")
def multiome():
    return sgt.datasets.simulate_multiome(300, n_genes=400, n_peaks=3000, n_types=3)


@pytest.fixture(scope="module")
def inputs(multiome, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    rna, atac = multiome["rna"].copy(), multiome["atac"].copy()
    rna.write_h5ad(folder / "rna.h5ad")
    atac.write_h5ad(folder / "atac.h5ad")
    multiome.write(folder / "both.h5mu")
    rna.obs["cell_type"].to_csv(folder / "labels.csv")
    cite = mudata.MuData({"rna": ad.AnnData(rna.X, rna.obs[[]], rna.var), "prot": atac[:, :5].copy()})
    cite.obs["cell_type"] = rna.obs["cell_type"]
    cite.write(folder / "cite.h5mu")

    names, kinds = [*rna.var_names, *atac.var_names], ["Gene Expression"] * rna.n_vars + ["Peaks"] * atac.n_vars
    counts = hstack([rna.X, atac.X], format="csr").astype(np.int32)
    with h5py.File(folder / "arc.h5", "w") as file:
        text = {"barcodes": rna.obs_names, "features/name": names, "features/id": names}
        text |= {"features/feature_type": kinds, "features/genome": ["GRCh38"] * len(names)}
        for name, values in text.items():
            file[f"matrix/{name}"] = np.array([*values], dtype="S")
        for name in ("data", "indices", "indptr"):
            file[f"matrix/{name}"] = getattr(counts, name)
        file["matrix/shape"] = counts.shape[::-1]

    (arc := folder / "arc").mkdir()
    with gzip.open(arc / "matrix.mtx.gz", "wb") as file:
        mmwrite(file, counts.T)
    pd.DataFrame([names, names, kinds]).T.to_csv(arc / "features.tsv.gz", sep="\t", header=False, index=False)
    rna.obs[[]].to_csv(arc / "barcodes.tsv.gz", header=False)

    (peaks := folder / "peaks").mkdir()
    mmwrite(peaks / "matrix.mtx", atac.X.T)
    (peaks / "peaks.bed").write_text("".join(re.sub("[:-]", "\t", name) + "\n" for name in atac.var_names))
    (peaks / "barcodes.tsv").write_text("\n".join(atac.obs_names))
    return folder


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(line):
    main(line.split())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"scgraphtransfer {version('scgraphtransfer')}\n"


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ([], "required: COMMAND"),
        (["demo", "-o", "figure.txt"], "must end in one of"),
        (["demo", "-o", "absent/figure.png"], "there is no folder absent"),
    ],
)
def test_bad_arguments_are_refused(argv, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(argv)
    assert message in capsys.readouterr().err


def test_demo_labels_both_queries_and_writes_only_its_figure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["demo"])
    printed = capsys.readouterr().out
    assert "RNA to ATAC, simulated data" in printed
    simulated, pancreas = map(float, re.findall(r"accuracy ([\d.]+)%", printed))
    assert simulated > 70
    assert pancreas > 85
    assert [file.name for file in tmp_path.iterdir()] == ["sgt_demo.png"]
    assert matplotlib.image.imread("sgt_demo.png")[..., :3].std() > 0.05


def test_transfer_and_predict_give_what_the_functions_give(folder, multiome):
    before = contents(folder)
    run("transfer rna.h5ad atac.h5ad -o plain.h5ad --rng 3 --key-added mine --method scgcn")
    run("transfer rna.h5ad atac.h5ad -o saved.h5ad --rng 3 --key-added mine --method scgcn --model model")
    run("predict model atac.h5ad -o later.h5ad --key-added mine --no-progress")
    expected = sgt.tl.transfer_labels(multiome["atac"], multiome["rna"], rng=3, method="scgcn", copy=True)
    for name in ("plain", "saved", "later"):
        result = ad.read_h5ad(f"{name}.h5ad")
        np.testing.assert_allclose(result.obsm["mine_probabilities"], expected.obsm["sgt_probabilities"], atol=1e-3)
        assert (result.X != expected.X).nnz == 0
    after = contents(folder)
    assert before.items() <= after.items()
    assert {path.name for path in after.keys() - before.keys()} == {"plain.h5ad", "saved.h5ad", "later.h5ad", "model"}


@pytest.mark.parametrize(
    ("sides", "output", "column", "reference", "query"),
    [
        ("both.h5mu", "out.h5mu", "atac:sgt_label", "rna", "atac"),
        ("rna.h5ad both.h5mu", "out.h5mu", "sgt_label", "rna", "both"),
        ("cite.h5mu atac.h5ad", "out.h5ad", "sgt_label", "rna", "atac"),
        ("rna.h5ad arc.h5", "out.h5ad", "sgt_label", "rna", "atac"),
        ("rna.h5ad arc.h5", "out.h5mu", "sgt_label", "rna", "both"),
        ("rna.h5ad arc", "out.h5ad", "sgt_label", "rna", "atac"),
        ("arc peaks --labels labels.csv", "out.h5ad", "sgt_label", "both", "atac"),
    ],
)
def test_formats(folder, multiome, sides, output, column, reference, query):
    run(f"transfer {sides} -o {output}")
    labels = read_cells(Path(output), split=False).obs[column]
    data = {"both": multiome, **multiome.mod}
    expected = sgt.tl.transfer_labels(data[query], data[reference], copy=True)
    assert labels.to_dict() == expected.obs["sgt_label"].to_dict()


LABELS = 'cell,type\na,T cell\nb,"Tem, β"\nc,NA\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.CSV", LABELS),
        ("windows.csv", "\ufeff" + LABELS.replace("\n", "\r\n")),
        ("untitled.csv", LABELS.removeprefix("cell,type\n")),
        ("spreadsheet.csv", LABELS.replace("\n", ",\n,,\n")),
        ("spaces.csv", 'cell, type\na , T cell \nb, "Tem, β"\nc, NA\n'),
        ("swapped.tsv", "type\tcell\nNA\tc\nT cell\ta\nTem, β\tb\nNA\tother\n"),
    ],
)
def test_tables_of_labels(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    labels = read_cell_labels(tmp_path / name, pd.Index([*"abcd"]))
    assert labels.dropna().to_dict() == {"a": "T cell", "b": "Tem, β", "c": "NA"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cell;type\na;T\n", "begins with 'cell;type'. It needs two columns, separated by commas"),
        ("cell;type\na;Tem, Temra\n", "It needs two columns, separated by commas"),
        ("cell,type,donor\na,T,1\n", "begins with 'cell', 'type', 'donor'. It needs two columns"),
        ("a,T\na,B\n", "names some cells twice: 'a'"),
    ],
)
def test_unusable_tables_of_labels(tmp_path, text, message):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_cell_labels(tmp_path / "labels.csv", pd.Index(["a"]))


def test_report(folder):
    run("transfer both.h5mu -o out.h5mu --key-added mine --report report.html")
    assert "Simulated 1.1" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("transfer rna.h5ad atac.h5ad -o atac.h5ad", "would overwrite the input atac.h5ad"),
        ("transfer rna.h5ad atac.h5ad -o link.h5ad", "would overwrite the input rna.h5ad"),
        ("transfer rna.h5ad peaks -o out.h5ad --model peaks/matrix.mtx", "would overwrite the input peaks"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --model out.h5ad", "a name of its own"),
        ("transfer rna.h5ad atac.h5ad -o out.h5mu", "must end in .h5ad"),
        ("transfer rna.h5ad atac.h5ad -o absent/out.h5ad", "there is no folder absent"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --model peaks", "it is a folder"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --report report.pdf", "must end in .html"),
        ("transfer rna.h5ad absent.h5ad -o out.h5ad", "There is no file absent.h5ad"),
        ("transfer rna.h5ad labels.csv -o out.h5ad", "labels.csv is not an .h5ad"),
        ("transfer rna.h5ad broken.h5ad -o out.h5ad", "Cannot read broken.h5ad"),
        ("transfer rna.h5ad -o out.h5ad", "Name the QUERY"),
        ("transfer both.h5mu both.h5mu -o out.h5mu", "the same file"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --label-key celltype", "Likely columns: 'cell_type'"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --labels other.csv", "names none of the reference's cells"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --method seurat", "`method` must be"),
        ("transfer rna.h5ad atac.h5ad -o out.h5ad --recipe published --model model", "has no model"),
        ("predict rna.h5ad atac.h5ad -o out.h5ad", "is not a model"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(folder, capsys, line, message):
    Path("link.h5ad").symlink_to("rna.h5ad")
    Path("broken.h5ad").write_bytes(Path("rna.h5ad").read_bytes()[:5000])
    Path("other.csv").write_text("cell,type\nx,T\n")
    before = contents(folder)
    with pytest.raises(SystemExit, match="1"):
        run(line)
    [printed] = capsys.readouterr().err.splitlines()
    assert printed.startswith("sgt: error: ")
    assert message in printed
    assert contents(folder) == before


def test_a_full_disk_leaves_no_output(folder, monkeypatch):
    def fail(self, path):
        Path(path).write_text("half")
        raise OSError("No space left on device")

    Path("out.h5ad").write_text("an earlier result")
    before = contents(folder)
    monkeypatch.setattr(ad.AnnData, "write", fail)
    with pytest.raises(SystemExit, match="1"):
        run("transfer rna.h5ad atac.h5ad -o out.h5ad --model model")
    assert contents(folder) == before


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("split", [False, True])
def test_cell_ranger_samples_are_read(shared, tmp_path, split):
    samples = shared / "samples"
    with tarfile.open(samples / "arc_filtered_feature_bc_matrix_subset.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    first_features = {
        next(tmp_path.glob("*/filtered_feature_bc_matrix")): "MIR1302-2HG",
        samples / "arc_filtered_feature_bc_matrix_subset.h5": "MIR1302-2HG",
        samples / "atac_filtered_peak_bc_matrix_subset.h5": "chr1:9772-10660",
    }
    for path, feature in first_features.items():
        data = read_cells(path, split=split)
        assert isinstance(data, mudata.MuData) == split
        assert (data.n_obs, data.var_names[0]) == (10, feature)
