"""Score the default recipe on harder and on broken versions of the tasks."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import scgraphtransfer as sgt

from . import variations as vary
from .command import Row, run_sections
from .tasks import Task, load_task
from .trials import transfer, trial

THREE_TASKS = ("pbmc_control_to_stimulated", "pancreas_indrop_to_smartseq", "blood_atac")
FIVE_PEAKS = 5


def wrong_labels(folder: Path, seed: int) -> Iterator[Row]:
    """Accuracy when a share of the reference's labels is changed at random."""
    for name in THREE_TASKS:
        task = load_task(folder, name)
        changed = {f"{share:.0%}": vary.wrong_labels(task, share, seed) for share in (0, 0.03, 0.06, 0.2, 0.5)}
        yield {"task": name} | {share: trial(transfer, noisy, seed)["accuracy"] for share, noisy in changed.items()}


def one_type(folder: Path, seed: int) -> Iterator[Row]:
    """Queries of one type: each of 50 cells or more, in turn."""
    for name in (*THREE_TASKS, "cortex_atac", "forebrain_atac"):
        task = load_task(folder, name)
        for label in vary.types_of(task, 50):
            yield {"task": name} | _outcomes(vary.only_type(task, label), seed)


def left_out(folder: Path, seed: int) -> Iterator[Row]:
    """Each type that is 5% of the query or more, left out of the reference in turn."""
    for name in ("pancreas_human_to_mouse", "pbmc_12k_to_3k", "blood_atac", "forebrain_atac"):
        task = load_task(folder, name)
        for label in vary.types_of(task, len(task.truth) / 20):
            scores = trial(transfer, vary.without_type(task, label), seed)
            row = {"task": name, "left out": label, "share": (task.truth == label).mean()}
            yield row | {key: scores[key] for key in ("unknown_auroc", "unknown_f1", "unknown")}


def failures(folder: Path, seed: int) -> Iterator[Row]:
    """Transfers that must fail."""
    blood = load_task(folder, "blood_atac")
    blood.query.X = (blood.query.X > 0).astype(np.float32)
    broken = {
        "pancreas to PBMC": vary.crossed(folder, "pancreas_smartseq_to_pbmc_3k"),
        "cortex_atac, shuffled genes": vary.shuffled_genes(load_task(folder, "cortex_atac")),
        f"blood_atac, {FIVE_PEAKS} peaks a cell": vary.thinned(blood, FIVE_PEAKS),
    }
    for name, task in broken.items():
        outcomes = _outcomes(task, seed)
        yield {"task": name} | outcomes | {"warnings": len(task.query.uns["sgt"]["diagnostics"]["warnings"])}


def weak(folder: Path, seed: int) -> Iterator[Row]:
    """A task with little signal."""
    yield {"task": "a549_atac"} | _outcomes(load_task(folder, "a549_atac"), seed)


def saved_model(folder: Path, seed: int) -> Iterator[Row]:
    """Accuracy on a third of the query, by a fit on all of it and by a saved model of the other two thirds."""
    for name in THREE_TASKS:
        task = load_task(folder, name)
        later = np.random.default_rng(seed).permutation(task.query.n_obs) % 3 == 0
        with TemporaryDirectory() as place:
            path = Path(place, "model.sgt")
            sgt.tl.fit(task.query[~later], task.reference, genome=task.genome, rng=seed).save(path)
            found = sgt.tl.predict(task.query[later], sgt.Model.load(path), copy=True).obs["sgt_label"]
        labels = {"fit on all": transfer(task, seed)["label"][later], "saved model": found}
        yield {"task": name} | {key: sgt.metrics.accuracy(task.truth[later], value) for key, value in labels.items()}


def _outcomes(task: Task, seed: int) -> dict[str, float]:
    found = transfer(task, seed)
    right, confident = found["label"].astype(str) == task.truth, found["reliability"] == "confident"
    outcomes = {"accuracy": right, "confidence": found["confidence"], "confident": confident}
    outcomes |= {"confident and wrong": confident & ~right, "unknown": found["reliability"] == "unknown"}
    return pd.DataFrame(outcomes).mean().to_dict()


if __name__ == "__main__":
    run_sections("benchmarks.stress", __doc__, [wrong_labels, one_type, left_out, failures, weak, saved_model])
