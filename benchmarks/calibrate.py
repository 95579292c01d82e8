"""Fit the weights of confidence and novelty, and check them with each tissue left out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import f1_score, roc_auc_score

from scgraphtransfer._assess import ACCESSIBILITY, EXPRESSION, Calibration
from scgraphtransfer._assess._calibration import Reason, chance
from scgraphtransfer._assess._verdict import MAX_NOVELTY, MIN_CONFIDENCE

from .calibration_trials import collect
from .command import parser_for

TISSUES = {"pancreas": "pancreas", "cortex": "brain", "forebrain": "brain", "a549": "cell line"}
"""By the first word of a task's name. The others are blood."""

NOT_NEW = ("activated T", "other immune")
"""States of known types. They are scored as the benchmark says, but no weight is fitted to flag them."""

TRIAL_WEIGHTS = {"plain": 1, "unknown": 1, "left out": 0.15, "one type": 0.3, "thinned": 0.4, "few cells": 0.3}
TRIAL_WEIGHTS |= {"deepened": 0.3, "shuffled": 0.5, "other tissue": 0.5}

NOVELTY_TRIAL_WEIGHTS = {"one type": 0.5, "other tissue": 0.5, "deepened": 4}
"""Few trials are as deep as users' cells are, so those count more."""

NEW_SHARE = 0.25
"""The share of new cells that novelty assumes."""

PENALTY = 2e-4
"""On the squared weights of standardised signs."""


def fit_reasons(reasons: list[Reason], cells: pd.DataFrame) -> list[Reason]:
    """Fit each cell's `outcome`, which is true if no reason holds, and else by `luck`."""
    signs = [torch.tensor(cells.assign(bias=1.0)[[*reason]].to_numpy(float)) for reason in reasons]
    fitted = [torch.tensor([*reason.values()], dtype=torch.float64, requires_grad=True) for reason in reasons]
    outcome, luck, weights = (torch.tensor(cells[name].to_numpy(float)) for name in ("outcome", "luck", "weight"))
    optimiser = torch.optim.LBFGS(fitted, max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        none = torch.stack([(-values @ own).sigmoid() for values, own in zip(signs, fitted, strict=True)]).prod(0)
        expected = 0.002 + 0.996 * (none + (1 - none) * luck)
        total = torch.nn.functional.binary_cross_entropy(expected, outcome, weights / weights.mean())
        total += PENALTY * sum((own * values.std(0)).square().sum() for values, own in zip(signs, fitted, strict=True))
        total.backward()
        return total

    optimiser.step(loss)
    return [
        dict(zip(old, own.detach().numpy().round(2).tolist(), strict=True))
        for old, own in zip(reasons, fitted, strict=True)
    ]


def fit(start: Calibration, cells: pd.DataFrame) -> Calibration:
    """Fit the signs that `start` uses. A trial counts the same whatever its size."""
    usable = cells[(cells["kind"] != "shuffled") & ~(cells["new"] & cells["truth"].isin(NOT_NEW))]
    sizes = usable.groupby(["trial", "new"])["new"].transform("size")
    weights = np.where(usable["new"], NEW_SHARE / sizes.clip(lower=60), (1 - NEW_SHARE) / sizes.clip(lower=200))
    weights *= usable["kind"].map(NOVELTY_TRIAL_WEIGHTS).fillna(1).to_numpy()
    new = fit_reasons([*start.new], usable.assign(outcome=~usable["new"], luck=0, weight=weights))

    usable = cells[~cells["new"] | (cells["kind"] == "other tissue")]
    weights = usable["kind"].map(TRIAL_WEIGHTS) / usable.groupby("trial")["new"].transform("size").clip(lower=200)
    usable = usable.assign(outcome=usable["right"], luck=1 / usable["n_types"], weight=weights)
    *failed, confused = fit_reasons([*start.failed, start.confused], usable)
    return replace(start, new=tuple(new), failed=tuple(failed), confused=confused)


def apply(calibration: Calibration, cells: pd.DataFrame) -> pd.DataFrame:
    """Add the confidence and the novelty of each cell."""
    lead = 1 - chance((*calibration.failed, calibration.confused), cells)
    return cells.assign(confidence=lead + (1 - lead) / cells["n_types"], novelty=chance(calibration.new, cells))


def score(cells: pd.DataFrame) -> pd.Series:
    """Score one trial."""
    unknown = cells["novelty"] > MAX_NOVELTY
    confident = (cells["confidence"] >= MIN_CONFIDENCE) & ~unknown
    known = ~cells["new"] | cells["new"].all()
    gaps = (cells["right"] - cells["confidence"])[known].groupby((10 * cells["confidence"]).astype(int)).sum()
    scores = {
        "calibration_error": gaps.abs().sum() / known.sum(),
        "confident": confident[known].mean(),
        "confident_and_wrong": (confident & ~cells["right"])[known].mean(),
        "unknown": unknown[known].mean(),
    }
    if cells["kind"].iloc[0] in ("unknown", "left out"):
        scores |= {"auroc": roc_auc_score(cells["new"], cells["novelty"]), "f1": f1_score(cells["new"], unknown)}
    return pd.Series(scores).reindex([*dict.fromkeys([*scores, "auroc", "f1"])])


def check(start: Calibration, cells: pd.DataFrame) -> tuple[Calibration, pd.DataFrame]:
    """Fit on all trials. Also score each trial with those weights, and with those from the other tissues alone."""
    tissue = cells["task"].str.split("_").str[0].map(TISSUES).fillna("blood")
    fitted = fit(start, cells)
    apart = pd.concat([apply(fit(start, cells[tissue != name]), part) for name, part in cells.groupby(tissue)])
    tables = {"all tissues": apply(fitted, cells), "other tissues": apart}
    scores = {name: table.groupby(["kind", "trial"])[[*table]].apply(score) for name, table in tables.items()}
    return fitted, pd.concat(scores, names=["fitted on"])


def main() -> None:
    """Run the command."""
    cells = collect(parser_for("benchmarks.calibrate", __doc__).parse_args().folder)
    for name, start, is_atac in (("EXPRESSION", EXPRESSION, False), ("ACCESSIBILITY", ACCESSIBILITY, True)):
        fitted, scores = check(start, cells[cells["atac"] == is_atac])
        print(f"{name} = {fitted}\n\n{scores.groupby(['kind', 'fitted on']).mean().round(3).to_string()}\n")


if __name__ == "__main__":
    main()
