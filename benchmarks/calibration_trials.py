"""The transfers on which confidence and novelty are fitted, and the signs that they give."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from anndata import AnnData

import scgraphtransfer as sgt
from scgraphtransfer._assess import Calibration

from . import variations as vary
from .tasks import Task, find_task, list_tasks, load_task, task_folders

CELLS_PER_TRIAL = 2000

STRESSED = (
    *("pbmc_3k_to_stimulated", "pbmc_12k_to_3k", "pancreas_human_to_mouse", "pancreas_indrop_to_smartseq"),
    *("kidney_nuclei_to_cells", "breast_patients", "gastrula_halves", "intestine_microwell_to_10x"),
    *("muscularis_ko_to_wt", "hypothalamus_merfish", "blood_atac", "cortex_atac", "forebrain_atac"),
)
"""The tasks that are also cut down and broken."""

STRESSED_CELLS = 4000


@dataclass(frozen=True)
class Trial:
    """One transfer."""

    kind: str
    task: Task
    label: str = ""
    """The type that was left out or kept alone."""
    fitted_on: AnnData | None = None
    """Other cells, for a model that then labels the query."""
    options: dict[str, str] = field(default_factory=dict)


def trials(folder: Path) -> Iterator[tuple[str, Trial]]:
    """Yield each trial, with the folder of its task, or "made" if the task or the trial is not the benchmark's."""
    for each in task_folders(folder):
        for name in list_tasks(each).index:
            yield each.name, Trial("plain", task := load_task(each, name))
            for label in vary.commonest_types(task):
                yield each.name, Trial("left out", vary.without_type(task, label), label)
    for task in (*(vary.crossed(folder, name) for name in vary.CROSSED), *vary.atac_to_atac(folder)):
        yield "made", Trial("plain", task)
        for label in vary.commonest_types(task)[:2]:
            yield "made", Trial("left out", vary.without_type(task, label), label)
    for name in vary.OTHER_TISSUES:
        yield "made", Trial("other tissue", vary.crossed(folder, name))
    for name in STRESSED:
        yield from (("made", trial) for trial in _stressed(vary.few_cells(find_task(folder, name), STRESSED_CELLS)))


def _stressed(task: Task) -> Iterator[Trial]:
    labels, is_even = vary.commonest_types(task), np.arange(task.query.n_obs) % 2 == 0
    half, others = vary.take(task, np.flatnonzero(is_even)), task.query[~is_even]
    in_batches = replace(task, query=AnnData(task.query.X, task.truth.to_frame("sample"), task.query.var))
    yield Trial("by a model", half, fitted_on=others)
    yield Trial("sorted batches", in_batches, options={"batch_key": "sample"})
    for label in labels[:2]:
        yield Trial("one type", vary.only_type(task, label), label)
    for label in labels[1:2]:
        yield Trial("one type by a model", vary.only_type(half, label), label, others)
        yield Trial("new batch", vary.without_type(in_batches, label), label, options={"batch_key": "sample"})
    for label in labels[1:]:
        alone = vary.only_type(vary.without_type(task, label), label)
        yield Trial("new type alone", alone, label)
        yield Trial("new type by a model", alone, label, task.query[(task.truth != label).to_numpy()])
    if len(labels) > 1:
        pair = vary.take(task, np.flatnonzero(task.truth.isin(labels[:2])))
        yield Trial(
            "two types",
            replace(pair, reference=task.reference[task.reference.obs["cell_type"].isin(labels[:2])].copy()),
        )
    for n_cells in (60, 400):
        yield Trial("few cells", vary.few_cells(task, n_cells))
    yield Trial("three reference cells", vary.equal_types(task, 3, 0))
    if task.genome:
        yield Trial("shuffled", vary.shuffled_genes(task))
        for n_peaks in (2000, 5000):
            yield Trial("deepened", vary.deepened(vary.few_cells(task, 2000), n_peaks))
    if not (task.query.X.data % 1).any():
        for share in (0.3, 0.1) if task.genome else (0.1, 0.03):
            yield Trial("thinned", vary.thinned(task, share * task.query.X.sum() / task.query.n_obs))
        if not task.genome:
            yield Trial("doublets", vary.with_doublets(task, 1 / 15))
            yield Trial("smoothed", vary.smoothed(task))


def collect(folder: Path, seed: int = 0) -> pd.DataFrame:
    """Run every trial, and return a row of signs and outcomes for each of some of its cells."""
    tables, calibrate, signs = [], Calibration.__call__, {}

    def record(calibration: Calibration, prediction: object, found: dict[str, np.ndarray]) -> object:
        signs.update(found)
        return calibrate(calibration, prediction, found)

    for number, (source, trial) in enumerate(trials(folder)):
        task, query = trial.task, trial.task.query.copy()
        print(f"Running {task.name}, {trial.kind} {trial.label}", file=sys.stderr)
        options = {"genome": task.genome, "rng": seed, "progress": False} | trial.options
        with patch.object(Calibration, "__call__", record), warnings.catch_warnings(action="ignore"):
            if trial.fitted_on is None:
                sgt.tl.transfer_labels(query, task.reference[:], **options)
            else:
                sgt.tl.predict(query, sgt.tl.fit(trial.fitted_on, task.reference[:], **options), progress=False)
        table = pd.DataFrame(signs, index=task.truth.index).assign(
            trial=number,
            folder=source,
            group=task.group,
            task=task.name,
            kind=trial.kind,
            atac=task.genome is not None,
            n_types=len(query.uns["sgt"]["classes"]),
            truth=task.truth,
            new=~task.known,
            left_out=~task.known & (task.truth == trial.label),
            right=query.obs["sgt_label"].astype(str) == task.truth,
        )
        tables.append(table.sample(min(len(table), CELLS_PER_TRIAL), random_state=0))
    return pd.concat(tables, ignore_index=True)
