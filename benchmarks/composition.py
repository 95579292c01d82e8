"""Measure how often the intervals of `tl.composition` hold the true share, and how wide they are."""

import sys
import warnings
from collections.abc import Sequence

import pandas as pd

import scgraphtransfer as sgt

from .command import parser_for
from .tasks import Task, list_tasks, load_task
from .trials import transfer

NOTES = """\
A true share is that of the type's cells among all cells of the query; for `unknown`, that of the cells of new types.
Covered is the share of intervals that hold it, and width their median in percentage points, both pooled over tasks."""


def intervals(task: Task) -> pd.DataFrame:
    """Set the true shares beside the composition of a labelled query."""
    table = sgt.tl.composition(task.query)
    *types, unknown = table["label"]
    truth = task.truth.where(task.known, unknown).value_counts(normalize=True).reindex(table["label"], fill_value=0)
    return pd.DataFrame(
        {
            "is_type": table["label"].isin(types),
            "present": truth.to_numpy() > 0,
            "covered": (table["low"] <= truth.to_numpy()) & (truth.to_numpy() <= table["high"]),
            "width": 100 * (table["high"] - table["low"]),
        }
    )


def summary(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Score all types of the reference, those that the query has, and the row of unknown cells."""
    chosen = {
        "reference's types": rows["is_type"],
        "query's types": rows["is_type"] & rows["present"],
        "unknown": ~rows["is_type"],
    }
    scores = {"n": ("covered", "size"), "covered": ("covered", "mean"), "width": ("width", "median")}
    return pd.concat({name: rows[kept].groupby(by, sort=False).agg(**scores) for name, kept in chosen.items()}, axis=1)


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = parser_for("benchmarks.composition", __doc__, several=True)
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=[0], help="default: 0")
    args = parser.parse_args(argv)
    warnings.filterwarnings("ignore", "The transfer is in doubt")

    tables = []
    for folder in args.folders:
        for name in list_tasks(folder).index:
            print(f"Running {name}", file=sys.stderr)
            task = load_task(folder, name)
            for seed in args.seeds:
                transfer(task, seed)
                tables.append(intervals(task).assign(folder=folder.name, group=task.group, task=name))
    rows = pd.concat(tables, ignore_index=True)
    for by in (["folder", "task"], ["folder", "group"], ["folder"]):
        print(f"{summary(rows, by).round(3).to_string(na_rep='-')}\n")
    print(NOTES)


if __name__ == "__main__":
    main()
