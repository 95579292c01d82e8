"""Run the examples of the docstrings, the README and the manual. The tutorials' cells run when the manual is built."""

import doctest
import gzip
import inspect
import json
import os
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import anndata as ad
import h5py
import matplotlib.pyplot as plt
import mudata
import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite

import scgraphtransfer as sgt
from scgraphtransfer._cli import main
from scgraphtransfer.datasets._multiome import multiome

# The examples are too small for some results, and other packages warn of their own plans.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

ROOT = Path(__file__).parents[1]
TUTORIALS = sorted(ROOT.glob("tutorials/*.ipynb"))
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(python|bash|sh)\n((?s:.*?))^```$", re.MULTILINE)
FIRST_BASE, CHROMOSOME_BASES = 2_000_000, 5_000_000
"""The user's peaks lie here on each chromosome: early enough for a small genome, but past where builds agree."""


def public_names():
    names = {name: getattr(sgt, name) for name in ("Model", "Recipe")}
    for space in ("pp", "tl", "pl", "metrics", "datasets"):
        module = getattr(sgt, space)
        names |= {f"{space}.{name}": getattr(module, name) for name in module.__all__}
    return names


def examples():
    """Every public function, and the classes and methods that have an example."""
    found = public_names()
    for kind in (sgt.Model, sgt.Recipe):
        found |= {f"{kind.__name__}.{name}": method for name, method in inspect.getmembers(kind, inspect.isroutine)}
    return {
        name: inspect.getdoc(value)
        for name, value in found.items()
        if "._" not in name and (name.islower() or ">>>" in inspect.getdoc(value))
    }


def snippets(page):
    """The Python blocks of a page and its `sgt` commands, in order, as Python."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    for block in BLOCK.finditer(text):
        opted_out, language, code = block.groups()
        if opted_out:
            continue
        if language == "python":
            yield "\n" * text.count("\n", 0, block.start(3)) + code  # Tracebacks then give the page's line.
        else:
            for command in re.findall(r"^sgt (.*)", code.replace("\\\n", ""), re.MULTILINE):
                yield f"_sgt({shlex.split(command, comments=True)})"


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *TUTORIALS) if any(snippets(page))]


def write_cell_ranger(path, modalities):
    joined = ad.concat(modalities, axis=1, label="kind")
    features = {"id": joined.var_names, "name": joined.var_names, "interval": joined.var_names}
    features |= {"feature_type": joined.var["kind"], "genome": ["GRCh38"] * joined.n_vars}
    counts = joined.X.tocsr().astype(np.int32)
    with h5py.File(path, "w") as file:
        matrix = file.create_group("matrix")
        matrix.update({name: getattr(counts, name) for name in ("data", "indices", "indptr")})
        matrix.update(shape=counts.shape[::-1], barcodes=np.array([*joined.obs_names], "S"))
        matrix.create_group("features").update({name: np.array([*values], "S") for name, values in features.items()})


def write_seurat_export(folder, adata):
    folder.mkdir()
    mmwrite(folder / "counts.mtx", adata.X.T)
    (folder / "features.txt").write_text("".join(f"{name}\n" for name in adata.var_names.str.replace(":", "-")))
    adata.obs.to_csv(folder / "cells.csv")


def write_fragments(path, atac, peaks):
    cells, columns = atac.X.nonzero()
    peaks.iloc[columns].assign(barcode=atac.obs_names[cells], reads=1).to_csv(path, sep="\t", header=False, index=False)


@pytest.fixture(scope="module")
def user_files(tmp_path_factory):
    """Small files under the names that the examples give to the user's own."""
    folder = tmp_path_factory.mktemp("user")
    whole = sgt.datasets.simulate_multiome(400, n_genes=10_000, n_peaks=60_000, n_types=4, atac_depth=20_000)
    peaks = whole["atac"].var_names.str.extract(r"(?P<chrom>.+):(?P<start>\d+)-(?P<end>\d+)")
    near = peaks["end"].astype(int).between(FIRST_BASE, CHROMOSOME_BASES).to_numpy()
    rna, atac, peaks = whole["rna"].copy(), whole["atac"][:, near].copy(), peaks[near]
    rna.obs["sample"] = atac.obs["sample"] = pd.Categorical(["a", "b"] * 200)

    rna.write_h5ad(folder / "rna.h5ad")
    for name in ("atac", "later", "atlas"):
        atac.write_h5ad(folder / f"{name}.h5ad")
    atac.write_zarr(folder / "atlas.zarr")
    multiome(rna.copy(), atac.copy()).write(folder / "multiome.h5mu")
    write_cell_ranger(folder / "filtered_feature_bc_matrix.h5", {"Gene Expression": rna, "Peaks": atac})
    write_cell_ranger(folder / "filtered_peak_bc_matrix.h5", {"Peaks": atac})
    rna.obs["cell_type"].to_csv(folder / "cell_types.csv")
    write_seurat_export(folder / "reference", rna)
    write_seurat_export(folder / "query", atac)

    write_fragments(folder / "fragments.tsv.gz", atac, peaks)
    for sample in "ab":
        write_fragments(folder / f"{sample}.tsv.gz", atac[atac.obs["sample"] == sample], peaks)
    peaks[::3].to_csv(folder / "enhancers.bed", sep="\t", header=False, index=False)
    bases = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), CHROMOSOME_BASES).tobytes()
    with gzip.open(folder / "hg38.fa.gz", "wb", compresslevel=0) as file:
        file.writelines(b">%b\n%b\n" % (chrom.encode(), bases) for chrom in peaks["chrom"].unique())
    rows = "".join(f"{base} [ {' '.join('20' if base == best else '1' for best in 'AGATAAGA')} ]\n" for base in "ACGT")
    (folder / "JASPAR2024.jaspar").write_text(f">MA0035.4\tGATA1\n{rows}")
    return folder


@pytest.fixture
def session(user_files, tmp_path, monkeypatch):
    """Work among the user's files, and give the names that examples use for the user's objects."""
    monkeypatch.chdir(shutil.copytree(user_files, tmp_path / "user", ignore=shutil.ignore_patterns("*.fa.gz")))
    Path("hg38.fa.gz").symlink_to(user_files / "hg38.fa.gz")
    plt.switch_backend("agg")
    mdata = mudata.read_h5mu("multiome.h5mu")
    atac, rna = mdata["atac"].copy(), mdata["rna"].copy()
    yield {"sgt": sgt, "mdata": mdata, "atac": atac, "query": atac, "rna": rna, "reference": rna}
    plt.close("all")


def skip_if_unavailable(code):
    if "snare_cortex(" in code and not os.environ.get("SGT_DATA"):
        pytest.skip("needs real data: set SGT_DATA to a folder that holds samples/")
    if "to_dgl(" in code and find_spec("dgl") is None:
        pytest.skip("needs DGL")


@pytest.mark.parametrize("name", examples())
def test_a_docstring_has_an_example_that_runs(name, session):
    docstring = examples()[name]
    test = doctest.DocTestParser().get_doctest(docstring.replace("# doctest: +SKIP", ""), session, name, None, 0)
    code = "".join(example.source for example in test.examples)
    assert name.rpartition(".")[2] in code, f"No example of `{name}` uses it."
    skip_if_unavailable(code)
    if "mdata" in code and "transfer_labels" not in code:
        sgt.tl.transfer_labels(session["mdata"])
    for example in test.examples:
        # An example may leave out what it prints, but what it shows must be true.
        example.want = example.want or "..."
    report = []
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert not outcome.failed, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_of_a_page_run_in_order(page, session):
    code = [*snippets(page)]
    skip_if_unavailable("".join(code))
    # A new user copies these into an empty session.
    names = {} if page.name in ("README.md", "index.md") or page in TUTORIALS else session
    names |= {"__name__": "__main__", "_sgt": main}
    for snippet in code:
        exec(compile(snippet, page, "exec"), names)
    outputs = re.findall(r"'(?:-o|--output|--model|--report)', '(.+?)'", "".join(code))
    assert [name for name in outputs if not Path(name).is_file()] == []


def test_the_api_page_lists_every_public_name():
    listed = re.findall(r"^   (\w[\w.]*)$", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(public_names())


@pytest.mark.parametrize("notebook", TUTORIALS, ids=lambda notebook: notebook.name)
def test_a_tutorial_is_stored_without_outputs(notebook):
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") for cell in cells)
