"""Run the tasks of the benchmark folders, and print the scores beside those of other tools."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from . import peers, report
from .command import parser_for
from .tasks import Task, list_tasks, load_task
from .trials import Method, transfer, trial
from .usage import import_seconds

OURS = "sgt"
HARMONY = "harmony, this run"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Read the command line, leaving the table of the chosen tasks in `tasks`."""
    parser = parser_for("benchmarks", __doc__, several=True)
    parser.add_argument("--tasks", nargs="+", metavar="TASK", help="run only these tasks")
    parser.add_argument("--groups", nargs="+", metavar="GROUP", help="run only the tasks of these groups")
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=[0], help="default: 0")
    parser.add_argument("--method", default="auto", help="passed to transfer_labels")
    parser.add_argument("--recipe", default="tuned", help="passed to transfer_labels")
    parser.add_argument("--harmony", action="store_true", help="also run Harmony + kNN on the same-species rna tasks")
    parser.add_argument("--out", type=Path, metavar="TSV", help="write a row for each task, method and seed")
    args = parser.parse_args(argv)

    if not args.folders:
        parser.error("name a folder that holds tasks.tsv, or set SGT_DATA to the one above it")
    table = pd.concat([list_tasks(folder).reset_index().assign(folder=folder) for folder in args.folders])
    for column, chosen in (("group", args.groups), ("task", args.tasks)):
        if chosen:
            if absent := sorted(set(chosen) - set(table[column])):
                parser.error(f"no {column} {', '.join(absent)} among: {', '.join(table[column].unique())}")
            table = table[table[column].isin(chosen)]
    args.tasks = table
    return args


def run(tasks: Iterable[Task], ours: Method, seeds: Sequence[int], *, harmony: bool) -> Iterator[dict[str, object]]:
    """Yield a row for each task, seed and method. Methods take turns, so that a busy machine slows them alike."""
    warm = set()
    for task in tasks:
        print(f"Running {task.name}", file=sys.stderr)
        methods = {OURS: ours}
        if harmony and task.group == "rna" and task.same_species:
            methods[HARMONY] = peers.harmony
        for seed in seeds:
            for name, method in methods.items():
                # A first call imports and compiles, and not the same things for peaks as for genes.
                if (kind := (name, task.genome is None)) not in warm:
                    trial(method, task, seed)
                    warm.add(kind)
                yield {"group": task.group, "task": task.name, "method": name, "seed": seed} | trial(method, task, seed)


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    args = parse(argv)
    ours = partial(transfer, method=args.method, recipe=args.recipe)
    parts = []
    for folder, chosen in args.tasks.groupby("folder", sort=False):
        tasks = (load_task(folder, name) for name in chosen["task"])
        parts.append(pd.DataFrame(run(tasks, ours, args.seeds, harmony=args.harmony)))
        recorded = peers.recorded(folder).merge(chosen[["group", "task"]])
        print(f"{folder.name}\n\n{report.tables(pd.concat([parts[-1], recorded]))}", end="\n\n")
    print(report.NOTES, end="\n\n")
    results = pd.concat(parts)
    seconds = results.pivot_table("seconds", "task", "method").dropna()
    if HARMONY in seconds:
        total = seconds.sum()
        print(
            f"Summed over {len(seconds)} same-species rna tasks: {total[OURS]:.1f} s against {total[HARMONY]:.1f} s "
            f"for Harmony + kNN, a ratio of {total[OURS] / total[HARMONY]:.2f}."
        )
    print(f"import scgraphtransfer adds {import_seconds():.2f} s to importing anndata.")
    if args.out:
        results.to_csv(args.out, sep="\t", index=False)


if __name__ == "__main__":
    main()
