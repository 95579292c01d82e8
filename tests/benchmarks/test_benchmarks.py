from threading import Event

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from benchmarks import __main__ as command
from benchmarks import usage
from benchmarks.scoring import score
from benchmarks.tasks import Task, load_task
from scgraphtransfer import datasets


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two tasks on the bundled pancreas: between human donors, and from human to mouse."""
    folder = tmp_path_factory.mktemp("benchmark")
    (folder / "data").mkdir()
    (folder / "labels").mkdir()
    human, mouse = (adata[::3].copy() for adata in datasets.pancreas())
    human.write_h5ad(folder / "data" / "human.h5ad")
    mouse.write_h5ad(folder / "data" / "mouse.h5ad")
    third = human.obs["donor"] == "human3"
    for task, query in (("donors", human.obs[~third][::-1]), ("species", mouse.obs)):
        sides = {"reference": human.obs.loc[third, "cell_type"], "query": query["cell_type"]}
        labels = pd.concat(sides, names=["side", "cell"]).rename("label")
        labels.to_csv(folder / "labels" / f"{task}.tsv.gz", sep="\t")
    tables = {
        "tasks": "task group reference query genome\ndonors rna human human \nspecies rna human mouse \n",
        "peers": "task peer version accuracy\ndonors seurat 5 0.25\nspecies seurat 5 0.75\n",
    }
    for name, text in tables.items():
        (folder / f"{name}.tsv").write_text(text.replace(" ", "\t"))
    return folder


def test_a_task_hides_the_labels_and_names_of_the_query(folder):
    task = load_task(folder, "donors")
    source = ad.read_h5ad(folder / "data" / "human.h5ad")
    expected = source[source.obs["donor"] != "human3"][::-1]
    assert task.query.obs.columns.empty
    assert task.query.obs_names.intersection(source.obs_names).empty
    assert (task.query.X != expected.X).nnz == 0
    assert task.truth.tolist() == expected.obs["cell_type"].tolist()
    assert task.genome is None


def test_species_are_told_from_the_genes(folder):
    assert [load_task(folder, name).same_species for name in ("donors", "species")] == [True, False]


def test_scores_match_values_worked_by_hand():
    reference = ad.AnnData(obs=pd.DataFrame({"cell_type": ["B", "T"]}, index=["a", "b"]))
    task = Task("task", "unknown", reference, ad.AnnData(), pd.Series(["B", "B", "T", "T", "NK"]), None)
    prediction = {
        "label": ["B", "T", "T", "T", "T"],
        "confidence": [1.0] * 5,
        "novelty": [0.1, 0.2, 0.3, 0.9, 0.8],
        "reliability": ["confident", "confident", "ambiguous", "unknown", "unknown"],
    }
    assert score(task, pd.DataFrame(prediction)) == pytest.approx(
        {
            "accuracy": 3 / 4,
            "macro_f1": (2 / 3 + 4 / 5) / 2,
            "confidence": 1,
            "calibration_error": 1 / 4,
            "new_confident": 0,
            "confident": 2 / 4,
            "confident_error": 1 / 2,
            "misled": 1 / 2,
            "unknown": 1 / 4,
            "unknown_auroc": 3 / 4,
            "unknown_f1": 2 / 3,
        }
    )


def test_a_confident_label_on_a_new_type_misleads():
    reference = ad.AnnData(obs=pd.DataFrame({"cell_type": ["B", "T"]}, index=["a", "b"]))
    task = Task("task", "unknown", reference, ad.AnnData(), pd.Series(["B", "T", "T", "NK"]), None)
    prediction = {"label": ["B", "T", "T", "T"], "confidence": 1.0, "novelty": 0.0, "reliability": "confident"}
    scores = score(task, pd.DataFrame(prediction))
    assert (scores["confident_error"], scores["misled"]) == (0, 1 / 4)


def test_memory_that_is_freed_again_counts(monkeypatch):
    allocated, sampled = Event(), Event()

    class Process:
        def memory_info(self):
            self.rss = 2**20
            if allocated.is_set():
                self.rss *= 300
                allocated.clear()
                sampled.set()
            return self

    monkeypatch.setattr(usage.psutil, "Process", Process)
    result, used = usage.measure(lambda: allocated.set() or sampled.wait())
    assert (result, used["peak_mb"]) == (True, 300)


@pytest.mark.parametrize("argv", [["--tasks", "liver"], ["--groups", "liver"]])
def test_an_unknown_name_is_refused(folder, argv, capsys):
    with pytest.raises(SystemExit):
        command.main([str(folder), *argv])
    assert "liver among" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The argument batch_key:FutureWarning")  # Its successor is not in scanpy 1.11.
def test_the_command_prints_and_writes_every_method(folder, tmp_path, capsys):
    command.main([str(folder), "--harmony", "--seeds", "0", "1", "--out", str(tmp_path / "results.tsv")])
    results = pd.read_csv(tmp_path / "results.tsv", sep="\t")
    assert results.value_counts(["task", "method"]).to_dict() == {
        ("donors", command.OURS): 2,
        ("donors", command.HARMONY): 2,
        ("species", command.OURS): 2,
    }
    assert np.all(results.loc[results["task"] == "donors", "accuracy"] > 0.8)
    printed = " ".join(capsys.readouterr().out.split())
    assert f"rna sgt 2 {results.loc[results['method'] == command.OURS, 'accuracy'].mean():.3f}" in printed
    assert "seurat 2 0.500" in printed
    assert "Summed over 1 same-species rna tasks" in printed
