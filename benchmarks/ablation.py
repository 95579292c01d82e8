"""Take parts out of the tuned recipe."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch

import scgraphtransfer as sgt
from scgraphtransfer._fit import _tuned
from scgraphtransfer._markers import marker_prior

from .command import Row, run_sections
from .scoring import score
from .tasks import Task, list_tasks, load_task, task_folders
from .trials import Method, transfer, trial

REMOVED = {
    "rna": ("classification_weight", "soft_label_weight", "marker_weight", "second_start"),
    "atac": (
        *(f"{loss}_weight" for loss in ("classification", "soft_label", "likelihood", "alignment", "reconstruction")),
        *("kl_weight", "evidence_weight", "second_round_weight", "activity_decay"),
    ),
}
"""The settings that are set to zero, in turn."""


MARKER_FACTORS = (0, 1, 4)
"""Without a network, the markers are tried at these multiples of their weight, on top of their part in the mixture."""


def without_network(task: Task, seed: int) -> dict[str, pd.DataFrame]:
    """Give the transfer's labels, and those from the two views alone and combined, as they are and smoothed.

    The few cells that the network is not trained on keep its labels throughout.
    """
    choose, chosen = _tuned.choose_landmarks, []

    def record(*arguments: object) -> object:
        chosen[:] = choose(*arguments)
        return chosen

    with patch.object(_tuned, "choose_landmarks", record):
        found = transfer(task, seed, device="cpu")
    landmarks = chosen[0]
    views = {"the mixture": landmarks.soft_labels}
    if task.genome is None:
        prior = marker_prior(landmarks.marker_fit, sgt.Recipe().marker_weight)
        views["the markers"] = landmarks.marker_fit
        for factor in MARKER_FACTORS:
            both = (landmarks.soft_labels.log() + factor * prior).softmax(1)
            views[f"both (markers x{factor + 1}), mean of neighbours"] = landmarks.neighbors.mean(both)
            views[f"both (markers x{factor + 1}), mean of mutual neighbours"] = both + torch.from_numpy(
                landmarks.edges @ both.numpy()
            )
    tables = {"full recipe": found}
    for name, scores in views.items():
        tables[name] = found.copy()
        tables[name].iloc[landmarks.positions, 0] = found["label"].cat.categories[scores.argmax(1).numpy()]
    return tables


def network(folder: Path, seed: int) -> Iterator[Row]:
    """What the network adds. Means over the tasks of each group."""
    for task in _tasks(folder):
        for variant, found in without_network(task, seed).items():
            yield _row(task, variant, score(task, found))


def parts(folder: Path, seed: int) -> Iterator[Row]:
    """Settings that are set to zero. Means over the tasks of each group."""
    for task in _tasks(folder):
        methods: dict[str, Method] = {"full recipe": transfer}
        if task.group == "atac":
            methods["scgcn"] = partial(transfer, method="scgcn")
            methods["no peaks"] = partial(transfer, method="scgcn", recipe=sgt.Recipe(second_round_weight=0))
        methods |= {f"{name}=0": partial(transfer, recipe=sgt.Recipe(**{name: 0})) for name in REMOVED[task.group]}
        for variant, method in methods.items():
            yield _row(task, variant, trial(method, task, seed))


def _tasks(folder: Path) -> Iterator[Task]:
    for each in task_folders(folder):
        groups = list_tasks(each)["group"]
        yield from (load_task(each, name) for name in groups.index[groups.isin(REMOVED)])


def _row(task: Task, variant: str, scores: dict[str, float]) -> Row:
    return {"group": task.group, "variant": variant} | {key: scores[key] for key in ("accuracy", "macro_f1")}


if __name__ == "__main__":
    run_sections("benchmarks.ablation", __doc__, [network, parts])
