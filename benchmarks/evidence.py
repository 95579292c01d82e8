"""Measure how well `tl.evidence` tells right labels from wrong ones, and what each reliability is worth."""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import scgraphtransfer as sgt
from scgraphtransfer._panel import MIN_SUPPORT

from .command import parser_for
from .tasks import Task, list_tasks, load_task
from .trials import transfer

MIN_CELLS = 20


def labels_of(task: Task) -> pd.DataFrame:
    """Set the support of each common label beside whether most of its cells are right."""
    labels = task.query.obs["sgt_label"].astype(str)
    found = (labels == task.truth).groupby(labels).agg(["size", "mean"])
    support = sgt.tl.evidence(task.query).groupby("label")["support"].first()
    table = pd.DataFrame({"right": found["mean"] > 0.5, "support": support, "atac": task.genome is not None})
    return table[found["size"] >= MIN_CELLS].fillna({"support": 0})


def score_labels(labels: pd.DataFrame) -> pd.Series:
    """Score the support over pooled labels."""
    low = labels["support"] < MIN_SUPPORT
    scores = {"labels": len(labels), "auroc": roc_auc_score(labels["right"], labels["support"])}
    return pd.Series(scores | {"right below": labels["right"][low].mean(), "right above": labels["right"][~low].mean()})


def cells_of(task: Task) -> pd.DataFrame:
    """Find the share of each reliability's cells that are right, that are of their two likeliest types, and new."""
    two = task.query.uns["sgt"]["classes"][np.argsort(-task.query.obsm["sgt_probabilities"])[:, :2]]
    hits = two.astype(str) == task.truth.to_numpy(str)[:, None]
    cells = pd.DataFrame({"right": hits[:, 0], "among two": hits.any(1), "new": ~task.known})
    groups = cells.groupby(task.query.obs["sgt_reliability"], observed=True)
    return groups.mean().assign(weight=groups.size() / len(cells))


def main() -> None:
    """Run the command."""
    parser = parser_for("benchmarks.evidence", __doc__, several=True)
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=[0], help="default: 0")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The transfer is in doubt")
    by_label, by_level = [], []
    for folder in args.folders:
        for name in list_tasks(folder).index:
            print(f"Running {name}", file=sys.stderr)
            task = load_task(folder, name)
            for seed in args.seeds:
                transfer(task, seed)
                by_label.append(labels_of(task))
                by_level += [cells_of(task)] if task.group != "weak" else []
    labels, levels = pd.concat(by_label), pd.concat(by_level)
    parts = {"all": labels, "RNA": labels[~labels["atac"]], "ATAC": labels[labels["atac"]]}
    print(pd.DataFrame({name: score_labels(part) for name, part in parts.items()}).T.round(3).to_string(), end="\n\n")
    weights = levels.pop("weight")
    means = levels.mul(weights, axis=0).groupby(level=0).sum().div(weights.groupby(level=0).sum(), axis=0)
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
