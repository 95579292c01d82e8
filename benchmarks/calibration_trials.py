"""The transfers on which confidence and novelty are fitted, and the signs that they give."""

import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from scgraphtransfer._model import Branch

from . import large
from . import variations as vary
from .tasks import Task, find_task, list_tasks, load_task
from .trials import transfer

CELLS_PER_TRIAL = 1200

STRESSED = (
    "pbmc_control_to_stimulated",
    "pbmc_12k_to_3k",
    "pancreas_human_to_mouse",
    "pancreas_indrop_to_smartseq",
    "cortex_halves",
    "blood_atac",
    "blood_atac_pooled",
    "cortex_atac",
    "forebrain_atac",
    "hspc_atac_from_bulk",
)
"""The tasks that are also cut down and broken."""


def trials(folder: Path) -> Iterator[tuple[str, str, Task]]:
    """Yield the kind, the variant and the task of each trial."""
    tasks = [load_task(folder, name) for name in list_tasks(folder).index]
    tasks += [vary.crossed(folder, name) for name in vary.CROSSED]
    tasks += [
        replace(vary.pooled(t, 5), name=f"{t.name}_pooled") for t in tasks if t.name in ("blood_atac", "cortex_atac")
    ]
    tasks += [find_task(folder, "hspc_atac_from_bulk"), *vary.atac_to_atac(folder)]
    tasks += [large.large_task(source, folder, large.CACHE, n_query=10_000) for source in (large.RNA, large.ATAC)]
    for task in tasks:
        yield "unknown" if task.group == "unknown" else "plain", "", task
        if task.group in ("rna", "atac") and not task.name.endswith(("_small", "_skewed")):
            for label in [*vary.types_of(task, max(40, len(task.truth) / 40))][:6]:
                yield "left out", label, vary.without_type(task, label)
        if task.name in ("blood_atac", "cortex_atac", "forebrain_atac"):
            for n_peaks in (2000, 5000):
                yield "deepened", str(n_peaks), vary.deepened(vary.few_cells(task, 2000), n_peaks)
        if task.name in STRESSED:
            for label in [*vary.types_of(task, 50)][:5]:
                yield "one type", label, vary.only_type(task, label)
            for depth in (8, 30, 100) if task.genome else (30, 200):
                yield "thinned", str(depth), vary.thinned(task, depth)
            for n_cells in (30, 200):
                yield "few cells", str(n_cells), vary.few_cells(task, n_cells)
            yield "shuffled", "", vary.shuffled_genes(task)
    for name in vary.OTHER_TISSUES:
        yield "other tissue", "", vary.crossed(folder, name)


def collect(folder: Path) -> pd.DataFrame:
    """Run every trial, and return a row of signs and outcomes for each of some of its cells."""
    tables, read, found = [], Branch.signs, {}

    def record(*arguments: object) -> dict[str, object]:
        found.update(read(*arguments))
        return found

    for kind, variant, task in trials(folder):
        print(f"Running {task.name}, {kind} {variant}", file=sys.stderr)
        with patch.object(Branch, "signs", record), warnings.catch_warnings(action="ignore"):
            labels = transfer(replace(task, query=task.query.copy(), reference=task.reference[:]), 0)["label"]
        table = pd.DataFrame(found, index=task.truth.index).assign(
            task=task.name,
            kind=kind,
            trial=f"{task.name}, {kind} {variant}",
            atac=task.genome is not None,
            n_types=len(labels.cat.categories),
            truth=task.truth,
            new=~task.known,
            right=labels.astype(str) == task.truth,
        )
        tables.append(table.sample(min(len(table), CELLS_PER_TRIAL), random_state=0))
    return pd.concat(tables, ignore_index=True)
