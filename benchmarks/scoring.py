"""Score a method's labels against the truth."""

import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from scgraphtransfer import metrics

from .tasks import Task


def score(task: Task, prediction: pd.DataFrame) -> dict[str, float]:
    """Score a table of query cells with `label`, `confidence`, `novelty` and, if the method has it, `reliability`.

    `unknown_auroc` and `unknown_f1` judge how cells of new types are found, and are left out where there are none.
    `misled` is the share of all confident labels that are wrong, as any for a new type is. All other scores are over
    the cells whose type is in the reference.
    """
    new = ~task.known
    truth, known = task.truth[~new], prediction[~new]
    scores = {
        "accuracy": metrics.accuracy(truth, known["label"]),
        "macro_f1": metrics.macro_f1(truth, known["label"]),
        "calibration_error": metrics.calibration_error(truth, known["label"], known["confidence"]),
    }
    if new.any():
        scores["unknown_auroc"] = roc_auc_score(new, prediction["novelty"])
    if "reliability" not in prediction:
        return scores

    confident = known["reliability"] == "confident"
    scores["confident"] = confident.mean()
    scores["unknown"] = (known["reliability"] == "unknown").mean()
    if confident.any():
        scores["confident_error"] = 1 - metrics.accuracy(truth[confident], known["label"][confident])
    if (trusted := prediction["reliability"] == "confident").any():
        scores["misled"] = (prediction["label"].astype(str) != task.truth)[trusted].mean()
    if new.any():
        scores["unknown_f1"] = f1_score(new, prediction["reliability"] == "unknown")
    return scores
