"""Score the same cells as they reach the package by other routes, and with references and queries of other kinds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

import scgraphtransfer as sgt

from . import variations as vary
from .command import Row, run_sections
from .tasks import Task, find_task
from .trials import transfer

ONE_FOR_EACH_TISSUE = (
    "pbmc_3k_to_stimulated",
    "pancreas_human_to_mouse",
    "cortex_halves",
    "breast_patients",
    "kidney_nuclei_to_cells",
    "intestine_microwell_to_10x",
    "gastrula_halves",
    "worm_embryo_labs",
)

OTHER_TISSUES = {
    "breast_patients": "pancreas_mouse_to_human",
    "kidney_nuclei_to_cells": "stomach_to_intestine",
    "gastrula_halves": "pbmc_12k_to_3k",
}
"""Tasks, each with one whose query is of the same species and shares hardly a type with its reference."""

N_DRAWS = 8
"""Of a small query."""


def by_type(folder: Path, seed: int) -> Iterator[Row]:
    """Mean accuracy over the types of 50 cells or more, by each route."""
    for name in ONE_FOR_EACH_TISSUE:
        yield from routes_of_each_type(find_task(folder, name), seed)


def routes_of_each_type(task: Task, seed: int) -> Iterator[Row]:
    """Yield the accuracy of each type by each route."""
    task.query.obs["sample"] = task.truth
    whole, batches = (transfer(task, seed, batch_key=key)["label"] for key in (None, "sample"))
    for label in vary.types_of(task, 50):
        alone, cells = vary.only_type(task, label), task.truth == label
        model = sgt.tl.fit(task.query[~cells], task.reference, genome=task.genome, rng=seed)
        found = {
            "in the whole query": whole[cells],
            "alone": transfer(alone, seed)["label"],
            "as its own batch": batches[cells],
            "by a model of the rest": sgt.tl.predict(alone.query, model, copy=True).obs["sgt_label"],
        }
        yield {"task": task.name} | {route: (labels == label).mean() for route, labels in found.items()}


def kinds(folder: Path, seed: int) -> Iterator[Row]:
    """Accuracy with references and queries as people have them."""
    changes = {
        "as it is": lambda task: task,
        "20 cells of each type": partial(vary.equal_types, n_cells=20, seed=seed),
        "5 cells of each type": partial(vary.equal_types, n_cells=5, seed=seed),
        "3 pooled profiles of each type": partial(vary.profiles, n_profiles=3),
        "1 pooled profile of each type": partial(vary.profiles, n_profiles=1),
        "30% of the reference called Other": partial(vary.placeholder, share=0.3, seed=seed),
        "half the labels wrong": partial(vary.wrong_labels, share=0.5, seed=seed),
        "as many empty droplets as cells": partial(vary.with_droplets, seed=seed),
        "joined with the reference's study": lambda task: vary.joined(task, task.reference),
    }
    tasks = [find_task(folder, name) for name in OTHER_TISSUES]
    for kind, change in changes.items():
        yield {"kind": kind} | {task.name: _right(change(task), seed).mean() for task in tasks}
    draws = range(N_DRAWS * seed, N_DRAWS * (seed + 1))
    for n_cells in (25, 100):
        right = {task.name: [_right(vary.few_cells(task, n_cells, draw), seed) for draw in draws] for task in tasks}
        yield {"kind": f"a query of {n_cells} cells"} | {name: pd.concat(parts).mean() for name, parts in right.items()}


def other_tissue(folder: Path, seed: int) -> Iterator[Row]:
    """The share of another tissue's cells that are called confident."""
    for name, other_name in OTHER_TISSUES.items():
        task, other = find_task(folder, name), find_task(folder, other_name)
        foreign = other.query[~other.truth.isin(task.reference.obs["cell_type"])].copy()
        model = sgt.tl.fit(task.query, task.reference, rng=seed)
        found = {
            "alone": transfer(replace(task, query=foreign), seed)["reliability"],
            "as a batch": transfer(vary.joined(task, foreign), seed, batch_key="study")["reliability"][
                len(task.truth) :
            ],
            "by a model": sgt.tl.predict(foreign, model, copy=True).obs["sgt_reliability"],
        }
        yield {"task": name} | {route: (flags == "confident").mean() for route, flags in found.items()}


def _right(task: Task, seed: int) -> pd.Series:
    return (transfer(task, seed)["label"].astype(str) == task.truth)[task.known]


if __name__ == "__main__":
    run_sections("benchmarks.routes", __doc__, [by_type, kinds, other_tissue])
