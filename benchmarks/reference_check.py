"""Plant wrong labels and split types in real references, and print what `check_reference` finds, in Markdown."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import scgraphtransfer as sgt

from .command import parser_for
from .tasks import Task, load_task
from .variations import wrong_labels

REFERENCES = {
    "pbmc_3k": "blood_atac:reference",
    "pbmc_kang_ctrl": "pbmc_control_to_stimulated:reference",
    "pbmc_zheng_sorted": "pbmc_sorted_halves:reference",
    "pancreas_baron_human": "pancreas_indrop_to_smartseq:reference",
    "pancreas_segerstolpe": "pancreas_indrop_to_smartseq:query",
    "cortex_zeisel": "cortex_halves:reference",
    "snare_cortex_rna": "cortex_atac:reference",
    "bmmc_atac (peaks)": "blood_atac:query",
}
"""The side of a task that serves as each reference."""

SHARES = (0.02, 0.05, 0.2, 0.5)
SPLIT_TYPES = 3
"""The largest types, which are split at random in two."""


def load_reference(folder: Path, source: str) -> Task:
    """Load a task whose reference is one side of a benchmark task."""
    name, side = source.split(":")
    task = load_task(folder, name)
    if side == "query":
        task.query.obs["cell_type"] = task.truth.astype("category")
        task = replace(task, reference=task.query)
    return task


def planted(task: Task, share: float, seed: int) -> dict[str, float]:
    """Score the flags and the suggestions. A flag on a cell that was not changed counts as false."""
    truth, reference = task.reference.obs["cell_type"], wrong_labels(task, share, seed).reference
    cells = sgt.tl.check_reference(reference, rng=seed, progress=False).cells
    wrong, flagged = cells["label"].astype(str) != truth.astype(str), cells["looks_mislabelled"]
    repaired = cells["suggested_label"].astype(str) == truth.astype(str)
    return {"precision": wrong[flagged].mean(), "recall": flagged[wrong].mean(), "repaired": repaired[wrong].mean()}


def halves_found(task: Task, seed: int) -> float:
    """Split the largest types, and find the share of the halves that are called indistinct from their other half."""
    reference = task.reference.copy()
    labels = reference.obs["cell_type"].astype(str)
    split = labels.value_counts().index[:SPLIT_TYPES].tolist()
    second = labels.isin(split) & (np.random.default_rng(seed).random(len(labels)) < 0.5)
    reference.obs["cell_type"] = labels.mask(second, labels + " bis")
    halves = [f"{name} bis" for name in split]
    types = sgt.tl.check_reference(reference, rng=seed, progress=False).types.loc[split + halves]
    return (types["indistinct"] & (types["confused_with"].astype(str) == halves + split)).mean()


def measure(task: Task, seed: int) -> dict[str, float]:
    """Run every trial on one reference."""
    start = time.perf_counter()
    check = sgt.tl.check_reference(task.reference, rng=seed, progress=False)
    row = {"Seconds": time.perf_counter() - start, "Cells": len(check.cells), "Types": len(check.types)}
    print(check, file=sys.stderr)
    row["Indistinct types"] = check.types["indistinct"].sum()
    row["Halves found"] = halves_found(task, seed)
    row["Flagged, none planted"] = check.cells["looks_mislabelled"].mean()
    for share in SHARES:
        row |= {f"{share:.0%}: {name}": value for name, value in planted(task, share, seed).items()}
    return row


def table(results: pd.DataFrame) -> str:
    """Lay out a row for each figure, and a column for each reference and for their mean."""
    results = results.assign(Mean=results.mean(axis=1))
    rows = [
        [name, *(f"{value:,.0f}" if name in ("Cells", "Types") else f"{value:.3f}" for value in values)]
        for name, values in results.iterrows()
    ]
    heading = [["", *results.columns], ["---"] + ["---:"] * results.shape[1]]
    return "\n".join(f"| {' | '.join(row)} |" for row in heading + rows)


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = parser_for("benchmarks.reference_check", __doc__)
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=[0], help="default: 0")
    args = parser.parse_args(argv)

    results = {}
    for name, source in REFERENCES.items():
        print(f"Running {name}", file=sys.stderr)
        task = load_reference(args.folder, source)
        results[name] = pd.DataFrame([measure(task, seed) for seed in args.seeds]).mean()
    print(table(pd.DataFrame(results)))


if __name__ == "__main__":
    main()
