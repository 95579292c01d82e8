"""Fit the weights of confidence and novelty, and check them with each tissue left out."""

import numpy as np
import pandas as pd
import torch

from scgraphtransfer._assess import ACCESSIBILITY, EXPRESSION, WITHOUT_GENES, Calibration
from scgraphtransfer._assess._calibration import Reason, chance
from scgraphtransfer._reliability import MAX_NOVELTY, MIN_CONFIDENCE, known_ceiling

from .calibration_trials import collect
from .command import parser_for
from .scoring import trust_scores

TISSUES = {"pbmc": "blood", "marrow": "blood", "stomach": "intestine"}
TISSUES |= dict.fromkeys(("cortex", "osmfish", "hypothalamus"), "brain")
"""Where the first word of a task's name is not its tissue."""

NOT_NEW = ("activated T", "other immune", "doublet")
"""They are scored as the benchmark says, but no weight is fitted to flag them as new."""

TRIAL_WEIGHTS = pd.DataFrame(
    {
        "plain": (1.5, 2),
        "left out": (1, 0.15),
        "other tissue": (1, 0),
        "deepened": (1, 0.4),
        **dict.fromkeys(("by a model", "sorted batches", "one type", "one type by a model", "two types"), (0.5, 0.35)),
        **dict.fromkeys(("new batch", "new type alone"), (0.3, 0)),
        "new type by a model": (1, 0),
        **dict.fromkeys(("few cells", "three reference cells", "thinned"), (0.3, 0.35)),
        "smoothed": (0.15, 0.4),
        "shuffled": (0, 0.5),
        "doublets": (0, 0),
    },
    index=["new", "wrong"],
).T
"""How much a trial of each kind counts in either fit, whatever its size."""

NEW_SHARES = {False: 0.28, True: 0.23}
"""The share of new cells that novelty assumes, in expression and in accessibility, whose signs are weaker."""

DOUBLET_SHARE = 0.025
"""The share of doublets of two types that confidence assumes."""

FITTED_CELLS = 300
"""Of each trial's new cells, and of its others."""

PENALTY = 5e-4
"""On the squared weights of standardised signs."""


def fit_reasons(reasons: tuple[Reason, ...], cells: pd.DataFrame) -> tuple[Reason, ...]:
    """Fit each cell's `outcome`, which is true if any reason holds."""
    cells = cells[cells["weight"] > 0].assign(bias=1.0)
    signs = [torch.tensor(cells[[*reason]].to_numpy(float)) for reason in reasons]
    fitted = [torch.tensor([*reason.values()], dtype=torch.float64, requires_grad=True) for reason in reasons]
    outcome, weights = (torch.tensor(cells[name].to_numpy(float)) for name in ("outcome", "weight"))
    spreads = [values.std(0) for values in signs]
    optimiser = torch.optim.LBFGS(fitted, max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        none = torch.stack([(-values @ own).sigmoid() for values, own in zip(signs, fitted, strict=True)]).prod(0)
        total = torch.nn.functional.binary_cross_entropy(0.995 - 0.99 * none, outcome, weights / weights.mean())
        total += PENALTY * sum((own * spread).square().sum() for spread, own in zip(spreads, fitted, strict=True))
        total.backward()
        return total

    optimiser.step(loss)
    return tuple(
        dict(zip(old, own.detach().numpy().round(2).tolist(), strict=True))
        for old, own in zip(reasons, fitted, strict=True)
    )


def fit(start: Calibration, cells: pd.DataFrame) -> Calibration:
    """Fit the signs that `start` uses."""

    def weighed(cells: pd.DataFrame, purpose: str, fewest: int) -> pd.DataFrame:
        cells = cells.groupby(["trial", "new"]).head(FITTED_CELLS)
        sizes = cells.groupby(["trial", "new"])["new"].transform("size")
        return cells.assign(weight=cells["kind"].map(TRIAL_WEIGHTS[purpose]) / sizes.clip(lower=fewest))

    usable = weighed(cells[~(cells["new"] & cells["truth"].isin(NOT_NEW))], "new", 30)
    usable["weight"] *= np.where(usable["new"], usable["atac"].map(NEW_SHARES), 1 - usable["atac"].map(NEW_SHARES))
    new = fit_reasons(start.new, usable.assign(outcome=usable["new"]))
    usable = weighed(cells[~cells["new"]], "wrong", 100)
    wrong = fit_reasons(start.wrong, usable.assign(outcome=~usable["right"]))
    usable = cells[cells["kind"] == "doublets"].assign(outcome=lambda cells: cells["truth"] == "doublet")
    usable["weight"] = np.where(usable["outcome"], DOUBLET_SHARE / usable["outcome"].mean(), 1)
    return Calibration(new, wrong, start.doublet and fit_reasons(start.doublet, usable))


def apply(calibration: Calibration, cells: pd.DataFrame) -> pd.DataFrame:
    """Add each cell's confidence, novelty and reliability."""
    novelty = chance(calibration.new, cells)
    top = np.maximum(calibration.right(cells), 1 / cells["n_types"])
    confidence = np.minimum(top, known_ceiling(novelty))
    reliability = np.select(
        [novelty > MAX_NOVELTY, confidence >= MIN_CONFIDENCE], ["unknown", "confident"], "ambiguous"
    )
    return cells.assign(confidence=confidence, novelty=novelty, reliability=reliability)


def check(start: Calibration, cells: pd.DataFrame) -> tuple[dict[str, Calibration], pd.DataFrame]:
    """Fit on all trials, and without each tissue. Score each trial by the first, and by the fit without its own."""
    tissue = cells["task"].str.split("_").str[0].replace(TISSUES)
    fits = {"all": fit(start, cells)} | {name: fit(start, cells[tissue != name]) for name in tissue.unique()}
    apart = pd.concat([apply(fits[name], part) for name, part in cells.groupby(tissue)])
    tables = {"all tissues": apply(fits["all"], cells), "other tissues": apart}
    keys = ["kind", "folder", "group", "task", "trial"]
    scores = {
        name: pd.DataFrame(
            [dict(zip(keys, key, strict=True)) | trust_scores(part) for key, part in table.groupby(keys)]
        )
        for name, table in tables.items()
    }
    return fits, pd.concat(scores, names=["fitted on"]).reset_index(0)


def weight_ranges(fits: dict[str, Calibration]) -> pd.DataFrame:
    """Set each weight beside its lowest and highest value with a tissue left out."""
    weights = pd.DataFrame(
        {
            (purpose, number, sign): weight
            for purpose, reasons in vars(calibration).items()
            for number, reason in enumerate(reasons)
            for sign, weight in reason.items()
        }
        for calibration in fits.values()
    )
    return pd.DataFrame({"weight": weights.iloc[0], "lowest": weights[1:].min(), "highest": weights[1:].max()})


def report(cells: pd.DataFrame) -> None:
    """Print the weights, and the scores."""
    parts = []
    for name, start, is_atac in (("EXPRESSION", EXPRESSION, False), ("ACCESSIBILITY", ACCESSIBILITY, True)):
        fits, scores = check(start, cells[cells["atac"] == is_atac])
        parts.append(scores.assign(atac=is_atac))
        print(f"{name} = {fits['all']}\n\n{weight_ranges(fits).to_string()}\n", flush=True)
    print(f"WITHOUT_GENES = {fit(WITHOUT_GENES, cells)}\n")
    scores = pd.concat(parts).drop(columns="trial")
    given = scores[scores["folder"] != "made"].replace({"group": {"rna": "rna and atac", "atac": "rna and atac"}})
    left_out = given[given["kind"] == "left out"]
    for table, keys in (
        (given[given["kind"] == "plain"], ["folder", "group"]),
        (left_out, ["kind"]),
        (left_out, ["kind", "atac"]),
        (scores[scores["folder"] == "made"], ["atac", "kind"]),
        (given[(given["kind"] == "plain") & (given["folder"] == "tissues")], ["task"]),
    ):
        means = table.groupby([*keys, "fitted on"])[[*scores.select_dtypes(float)]].mean()
        print(f"{means.round(3).to_string(na_rep='-')}\n")


if __name__ == "__main__":
    report(collect(parser_for("benchmarks.calibrate", __doc__).parse_args().folder))
