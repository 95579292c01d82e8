"""The sets of peaks that a user asks about, among all the peaks of a query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from .._biology import Floats, GroupSums, draw_candidates
from .._match import Integers, Peaks, examples
from .._read import Side, as_categorical, find_query
from ._labelled import locate, read_peaks
from ._marker_peaks import marker_peaks

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

type PeaksLike = pd.DataFrame | pd.Series | pd.Index | Sequence[str]

UNLABELLED_SET = "all"
"""The label of peaks that came without one."""


@dataclass(frozen=True, eq=False)
class PeakSets:
    """A table with the columns `label` and `peak`, and where its peaks are in a query."""

    table: pd.DataFrame
    columns: Integers
    """The position in `peaks` of each row."""
    side: Side
    peaks: Peaks

    @classmethod
    def read(
        cls, query: AnnData | MuData, peaks: PeaksLike | None, *, layer: str | None, key: str, query_mod: str
    ) -> Self:
        """Take a table or a list of peaks, and by default the markers of each label."""
        if peaks is None:
            peaks = marker_peaks(query, layer=layer, key=key, query_mod=query_mod)
        table = peaks if isinstance(peaks, pd.DataFrame) else pd.Series(peaks, name="peak").to_frame()
        if "peak" not in table:
            raise ValueError(f"`peaks` needs a column 'peak', but has {examples(table.columns, 10)}.")
        if table.empty:
            raise ValueError("There are no peaks to describe: `peaks` is empty, or no label has a marker.")
        if "label" not in table:
            table = table.assign(label=UNLABELLED_SET)[["label", *table]]
        if table["label"].isna().any():
            raise ValueError(f"In `peaks`, these have no label: {examples(table['peak'][table['label'].isna()])}.")
        side, names, intervals = read_peaks(*find_query(query, query_mod), layer)
        return cls(table, locate(table["peak"], names), side, intervals)

    @property
    def labels(self) -> pd.Categorical:
        """The set of each row."""
        return as_categorical(self.table["label"]).remove_unused_categories()

    def candidates(self, rng: np.random.Generator) -> tuple[Peaks, Floats, Integers]:
        """Give the peaks to draw matches from, the number of cells with each open, and each row's place among them."""
        openings = GroupSums.of(self.side, np.zeros(self.side.counts.shape[0], dtype=np.int64), 1).detected[0]
        candidates = draw_candidates(openings, self.columns, rng)
        return self.peaks.take(candidates), openings[candidates], np.searchsorted(candidates, self.columns)
