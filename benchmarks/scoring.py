"""Score a method's labels against the truth."""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from scgraphtransfer import metrics

from .tasks import Task


def score(task: Task, prediction: pd.DataFrame) -> dict[str, float]:
    """Score a table of query cells with `label`, `confidence`, `novelty` and, if the method has it, `reliability`.

    `unknown_auroc` and `unknown_f1` judge how cells of new types are found, and are left out where there are none.
    `misled` is the share of all confident labels that are wrong, as any for a new type is. `new_confident` is the
    share of new cells that are confident. All other scores are over the cells whose type is in the reference.
    """
    truth, labels = task.truth[task.known], prediction["label"][task.known]
    cells = prediction.assign(new=~task.known, right=prediction["label"].astype(str) == task.truth)
    return {"macro_f1": metrics.macro_f1(truth, labels)} | trust_scores(cells)


def trust_scores(cells: pd.DataFrame) -> dict[str, float]:
    """Score such a table that also says which cells are `new`, which are `right` and, if any, which were `left_out`."""
    new, scores = cells["new"], {}
    if len(known := cells[~new]):
        error = metrics.calibration_error(np.ones(len(known), bool), known["right"], known["confidence"])
        scores = {
            "accuracy": known["right"].mean(),
            "confidence": known["confidence"].mean(),
            "calibration_error": error,
        }
    if len(known) and new.any():
        scores["unknown_auroc"] = roc_auc_score(new, cells["novelty"])
    if "reliability" not in cells:
        return scores

    confident, unknown = (cells["reliability"] == level for level in ("confident", "unknown"))
    chosen = {
        "confident": confident[~new],
        "unknown": unknown[~new],
        "confident_error": ~cells["right"][confident & ~new],
        "misled": ~cells["right"][confident],
        "new_confident": confident[cells["left_out"] if np.any(cells.get("left_out")) else new],
    }
    scores |= {name: values.mean() for name, values in chosen.items() if len(values)}
    return scores | ({"unknown_f1": f1_score(new, unknown)} if len(known) and new.any() else {})
