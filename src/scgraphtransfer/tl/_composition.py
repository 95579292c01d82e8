"""Each type's share of a sample, and how far off it may be."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtr, ndtri

from .._keys import Keys
from .._match import Integers, merging
from .._reliability import known_ceiling
from ._labelled import Labelled, absent_classes, is_unknown, label_codes, new_labels, read_groupby

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

type Shares = NDArray[np.float64]

Z = 1.645
"""An interval reaches this many standard deviations either way, to hold the truth nine times in ten."""

ERROR_CORRELATION = 0.3
"""The share of a label's error that is common to the run. `python -m benchmarks.composition` tests it."""

UNKNOWN = "unknown"


def composition(
    query: AnnData | MuData, groupby: str | None = None, *, key: str = "sgt", query_mod: str = "atac"
) -> pd.DataFrame:
    """Find each type's share of each sample, with an interval that includes the doubt about labels.

    Cells are counted by `obs["sgt_label"]` as it stands. Those that are `unknown` are counted apart, unless you have
    named a new type for them. An interval reaches down by the cells that the type may have been given wrongly, and up
    by those that it may have lost. These errors go together within a run, so more cells do not average them out.

    Parameters
    ----------
    query
        Cells labelled by :func:`transfer_labels` or :func:`predict`.
    groupby
        The `.obs` column of your samples. Cells without one are left out. By default all cells are one group, `"all"`.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    A row for each group and label, with these columns.

    `group`, `label`
        Every type of the reference is listed, also without cells, unless you have renamed it. Then come your own
        labels, a missing value for blank labels and cells without counts, and last `"unknown"`. That is `"(unknown)"`
        if the reference has a type of that name.
    `n_cells`, `share`
        The group's cells with the label, and their share of it. A group's shares sum to 1.
    `low`, `high`
        A 90% interval of the true share, from the doubt about labels and the sampling of cells. It does not include
        how samples differ from one another. For `"unknown"` it is of the share of new types, and misses more often.
        The published recipe calls no cell unknown, and its intervals rest on probabilities that are not calibrated.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> table = sgt.tl.composition(mouse, "donor")
    >>> shares = table.pivot(index="label", columns="group", values="share")
    """
    result = Labelled.find(query, key, query_mod)
    if result.cells.n_obs == 0:
        raise ValueError("The query has no cells to count.")
    groups = pd.Categorical(np.full(result.cells.n_obs, "all")) if groupby is None else read_groupby(result, groupby)
    members = merging(groups.codes, len(groups.categories)).T.tocsr().astype(np.float64)
    tally = _Tally(result.cells, result.keys)
    counts = (members @ merging(tally.outcomes, len(tally.names))).toarray()[:, tally.listed]
    totals = counts.sum(1, keepdims=True)
    shares = counts / totals
    given, lost = np.stack([tally.errors(row, members) for row in tally.listed], axis=2) / totals
    below, above = _sampling_errors(shares, totals)
    return pd.DataFrame(
        {
            "group": groups.categories.repeat(len(tally.listed)),
            "label": np.tile(tally.names[tally.listed], len(totals)),
            "n_cells": counts.ravel().astype(np.int64),
            "share": shares.ravel(),
            "low": (shares - np.hypot(given, below)).clip(0, 1).ravel(),
            "high": (shares + np.hypot(lost, above)).clip(0, 1).ravel(),
        }
    )


class _Tally:
    """The row of the table that each cell is counted in, and its chance of belonging in each."""

    def __init__(self, cells: AnnData | MuData, keys: Keys) -> None:
        codes, names = label_codes(cells, keys)
        record = cells.uns[keys.uns]
        n_classes, self.blank, self.unknown = len(record["classes"]), len(names), len(names) + 1
        self.probabilities = _read_probabilities(cells, keys)
        self.best = self.probabilities.argmax(1)
        # A cell without counts has a mere guess as its label, and no novelty.
        is_guess = self.probabilities.max(1) < 1.01 / n_classes
        codes = np.where(is_guess & (cells.obs[keys.novelty] == 0) & (codes == self.best), -1, codes)
        self.names = np.array([*names, np.nan, UNKNOWN], dtype=object)
        while self.names[-1] in names[:n_classes]:
            self.names[-1] = f"({self.names[-1]})"

        # The user's own "unknown" is the same row as ours.
        self.labels = np.where(codes < 0, self.blank, codes)
        self.labels[(self.names == self.names[-1])[self.labels]] = self.unknown
        self.is_named = np.append(new_labels(cells, keys), False)[codes]
        unknown = is_unknown(cells, keys)
        self.outcomes = np.where(unknown & ~self.is_named, self.unknown, self.labels)
        always = [*np.flatnonzero(absent_classes(cells, keys)), self.unknown]
        self.listed: Integers = np.unique(np.concatenate([always, self.labels[codes >= 0], self.outcomes]))

        # A class's probability goes where its known cells went.
        went = np.where((self.labels >= self.blank) | (unknown & self.is_named), -1, self.labels)
        moves = (merging(self.best, n_classes).T @ merging(went, len(self.names))).toarray()
        moves += np.eye(*moves.shape) * ~moves.any(1, keepdims=True)
        self.moves = (moves / moves.sum(1, keepdims=True)).astype(np.float32)
        self.known = np.ones(len(codes))
        if record["params"]["recipe"] != "published":
            self.known *= known_ceiling(cells.obs[keys.novelty].fillna(0).to_numpy())

    def chances(self, row: int) -> Shares:
        """Find each cell's chance of belonging in a row. Its likeliest class stands for whatever label it has now."""
        top, moves = self.probabilities[np.arange(len(self.best)), self.best], self.moves[:, row]
        own = np.where(self.labels == self.blank, moves[self.best], self.labels == row)
        if_known = self.probabilities @ moves + top * (own - moves[self.best])
        if_new = np.where(self.is_named, self.labels, self.unknown) == row
        return self.known * if_known + (1 - self.known) * if_new

    def errors(self, row: int, members: csr_array) -> Shares:
        """Count, for each group in a bad run, the cells that are wrongly in a row and those that are wrongly not."""
        if row == self.blank:  # That a label is blank is not in doubt.
            return np.zeros((2, members.shape[0]))
        inside, chances = self.outcomes == row, self.chances(row)
        wrong = in_a_bad_run(np.where(inside, 1 - chances, chances))
        return np.stack([members @ (wrong * inside), members @ (wrong * ~inside)])


def in_a_bad_run(chances: Shares) -> Shares:
    """Raise the chances of errors to what they are in one run of twenty.

    An error occurs when a normal score exceeds a threshold. Part of that score is the run's, and the rest the cell's.
    Over all runs each error keeps its chance.
    """
    return ndtr((ndtri(chances.clip(0, 1)) + Z * np.sqrt(ERROR_CORRELATION)) / np.sqrt(1 - ERROR_CORRELATION))


def _sampling_errors(shares: Shares, totals: Shares) -> tuple[Shares, Shares]:
    """Find how far Wilson's interval reaches below and above each share. It has a width also at 0 and 1."""
    shift = Z**2 * (0.5 - shares) / (totals + Z**2)
    half = Z * np.sqrt(totals * shares * (1 - shares) + Z**2 / 4) / (totals + Z**2)
    return half - shift, half + shift


def _read_probabilities(cells: AnnData | MuData, keys: Keys) -> NDArray[np.float32]:
    probabilities = np.asarray(cells.obsm.get(keys.probabilities, ()), np.float32)
    if probabilities.shape != (cells.n_obs, len(cells.uns[keys.uns]["classes"])) or np.isnan(probabilities).any():
        raise ValueError(
            f"The intervals need `obsm[{keys.probabilities!r}]`, with a value for every cell and reference type. "
            "If results were joined, pass each alone. Otherwise run `transfer_labels` on these cells."
        )
    return probabilities
