"""Take parts out of the tuned recipe."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import scgraphtransfer as sgt
from scgraphtransfer._fit import _tuned

from .command import Row, run_sections
from .tasks import Task, list_tasks, load_task
from .trials import Method, transfer, trial

REMOVED = {
    "rna": ("classification_weight", "soft_label_weight", "evidence_weight", "second_start"),
    "atac": (
        *(f"{loss}_weight" for loss in ("classification", "soft_label", "likelihood", "alignment", "reconstruction")),
        *("kl_weight", "evidence_weight", "second_round_weight", "activity_decay"),
    ),
}
"""The settings that are set to zero, in turn."""


def alignment_alone(task: Task, seed: int) -> pd.DataFrame:
    """Give the labels of the mixture, before any network."""
    with patch.object(_tuned, "within_covariance", wraps=_tuned.within_covariance) as spread:
        found = transfer(task, seed)
    _, soft_labels, _ = spread.call_args.args
    return found.assign(label=found["label"].cat.categories[soft_labels.argmax(1).cpu().numpy()])


def parts(folder: Path, seed: int) -> Iterator[Row]:
    """Means over the tasks of each group."""
    tasks = list_tasks(folder)
    for group, settings in REMOVED.items():
        recipe = sgt.Recipe.tuned(group)
        methods: dict[str, Method] = {"full recipe": transfer, "alignment alone": alignment_alone}
        if group == "atac":
            methods["scgcn"] = partial(transfer, method="scgcn")
            methods["no peaks"] = partial(transfer, method="scgcn", recipe=recipe.replace(second_round_weight=0))
        methods |= {f"{name}=0": partial(transfer, recipe=recipe.replace(**{name: 0})) for name in settings}
        for name in tasks.index[tasks["group"] == group]:
            task = load_task(folder, name)
            for variant, method in methods.items():
                scores = trial(method, task, seed)
                yield {"group": group, "variant": variant} | {key: scores[key] for key in ("accuracy", "macro_f1")}


if __name__ == "__main__":
    run_sections("benchmarks.ablation", __doc__, [parts])
