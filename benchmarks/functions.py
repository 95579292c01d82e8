"""Time the public functions around a transfer, on a small and a large query of peaks."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt

import scgraphtransfer as sgt

from .command import Row, run_sections
from .large import ATAC, CACHE, large_task
from .tasks import Task, load_task
from .trials import transfer
from .usage import measure

PLOTS = ("reliability", "confidence", "connectivity", "training", "marker_peaks", "cnv")


def seconds(folder: Path, seed: int) -> Iterator[Row]:
    """Seconds for each call. A plot's include drawing it."""
    plt.switch_backend("agg")
    small, large = load_task(folder, ATAC.task), large_task(ATAC, folder, CACHE, n_query=100_000)
    _, *times = (_time_all(task, seed) for task in (small, small, large))
    for name in times[0]:
        yield {"function": name, "1,043 cells": times[0][name], "100,000 cells": times[1][name]}


def _time_all(task: Task, seed: int) -> dict[str, float]:
    query = task.query
    query.obs["truth"] = task.truth
    with TemporaryDirectory() as folder:
        calls = {
            "tl.transfer_labels": partial(transfer, task, seed),
            "tl.check_reference": partial(sgt.tl.check_reference, query, label_key="truth", progress=False),
            "pp.gene_activity": partial(sgt.pp.gene_activity, query, genome=task.genome),
            "tl.cnv_scores": partial(sgt.tl.cnv_scores, query, normal="Excitatory"),
        }
        for name in ("label_clusters", "marker_peaks", "annotate_peaks"):
            calls[f"tl.{name}"] = partial(getattr(sgt.tl, name), query)
        plots = dict.fromkeys(PLOTS, ()) | {"confusion": ["truth"], "sankey": ["truth"], "embedding": [task.reference]}
        calls |= {f"pl.{name}": partial(_draw, name, query, *more) for name, more in plots.items()}
        calls["pl.report"] = partial(sgt.pl.report, query, Path(folder, "report.html"))
        return {name: measure(call)[1]["seconds"] for name, call in calls.items()}


def _draw(name: str, *arguments: object) -> None:
    getattr(sgt.pl, name)(*arguments, show=False)
    plt.gcf().canvas.draw()
    plt.close()


if __name__ == "__main__":
    run_sections("benchmarks.functions", __doc__, [seconds], seeds=[0])
