"""Compare the networks on a query of genes and a query of peaks, and print a Markdown table."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from scgraphtransfer._train import LAYERS

from . import large
from .command import parser_for
from .scoring import score
from .tasks import load_task
from .trials import transfer, trial
from .usage import measure

TASKS = ("pbmc_control_to_stimulated", "blood_atac")
LARGE_CELLS = 100_000

COLUMNS = {"accuracy": "{:.3f}", "macro_f1": "{:.3f}", "seconds": "{:.1f}", "ratio": "{:.2f}"}
HEADINGS = ("Task", "Network", "Accuracy", "Macro-F1", "Seconds", "Time against gcn")

Row = dict[str, object]


def run(folder: Path, seeds: Sequence[int]) -> Iterator[Row]:
    """Yield a row for each task, seed and network. Networks take turns, so that a busy machine slows them alike."""
    for name in TASKS:
        print(f"Running {name}", file=sys.stderr)
        task = load_task(folder, name)
        trial(transfer, task, seeds[0])  # A first call imports libraries.
        for seed in seeds:
            for network in LAYERS:
                yield {"task": name, "network": network} | trial(partial(transfer, network=network), task, seed)


def run_large(folder: Path, seed: int) -> Iterator[Row]:
    """Yield a row for each network on large queries, which stay on disk."""
    for kind, source in (("genes", large.RNA), ("peaks", large.ATAC)):
        name = f"{LARGE_CELLS:,} cells, {kind}"
        print(f"Running {name}", file=sys.stderr)
        for network in LAYERS:
            task = large.large_task(source, folder, large.CACHE, n_query=LARGE_CELLS, backed=True)
            prediction, usage = measure(partial(transfer, task, seed, network=network))
            task.query.file.close()
            yield {"task": name, "network": network} | score(task, prediction) | usage


def table(results: pd.DataFrame) -> str:
    """Average over seeds, and set each network's time against that of gcn on the same task."""
    means = results.groupby(["task", "network"], sort=False).mean()
    means["ratio"] = means["seconds"].div(means["seconds"].xs("gcn", level="network"), level="task")
    rows = [
        [*names, *(form.format(scores[column]) for column, form in COLUMNS.items())]
        for names, scores in means.iterrows()
    ]
    rule = ["---"] * 2 + ["---:"] * len(COLUMNS)
    return "\n".join(f"| {' | '.join(row)} |" for row in [HEADINGS, rule, *rows])


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = parser_for("benchmarks.networks", __doc__)
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=[0, 1, 2], help="default: 0 1 2")
    parser.add_argument(
        "--large",
        action="store_true",
        help=f"also run {LARGE_CELLS:,} cells of each kind, from 4 GB of temporary files",
    )
    args = parser.parse_args(argv)

    rows = list(run(args.folder, args.seeds))
    if args.large:
        rows += run_large(args.folder, args.seeds[0])
    print(table(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
