"""Run one method on one task."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

import scgraphtransfer as sgt
from scgraphtransfer._keys import Keys

from .scoring import score
from .tasks import Task
from .usage import measure

Method = Callable[[Task, int], pd.DataFrame]
"""From a task and a seed to the table that `score` takes."""


def transfer(task: Task, seed: int, **options: object) -> pd.DataFrame:
    """Label the query with `sgt.tl.transfer_labels`, which is told only the genome and these options."""
    sgt.tl.transfer_labels(task.query, task.reference, genome=task.genome, rng=seed, progress=False, **options)
    fields = ("label", "confidence", "novelty", "reliability")
    return pd.DataFrame({field: task.query.obs[getattr(Keys(), field)] for field in fields})


def trial(method: Method, task: Task, seed: int) -> dict[str, float]:
    """Give a method its own copy of a task, and return its scores, time and memory."""
    fresh = replace(task, reference=task.reference.copy(), query=task.query.copy())
    prediction, usage = measure(lambda: method(fresh, seed))
    return score(task, prediction) | usage | prediction.attrs
