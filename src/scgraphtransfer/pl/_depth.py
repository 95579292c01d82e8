"""The sequencing depth of the query's cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._match import Integers
from .._read import Query, chunks, read_side
from ..tl._labelled import read_column
from ._plotted import Plotted
from ._positions import Points

MAX_CELLS = 20_000
"""The counts of more cells than this are not read."""


@dataclass(frozen=True, eq=False)
class Depths:
    """The depths of some of the labelled cells."""

    rows: Integers
    values: Points
    name: str


def read_depths(query: Plotted, depth_key: str | None) -> Depths | None:
    """Take a column of `obs`, or else sum the counts if the query still has them."""
    depths = _of_counts(query) if depth_key is None else read_column(query, depth_key, "depth_key")[0]
    if depths is None:
        return None
    if not pd.api.types.is_numeric_dtype(depths) or depths.isna().all():
        raise ValueError(f"`depth_key={depth_key!r}` must name a column of numbers.")
    values = depths.to_numpy(dtype=float, na_value=np.nan)
    rows = _some(np.flatnonzero(np.isfinite(values)))
    return Depths(rows, values[rows], str(depths.name))


def _of_counts(query: Plotted) -> pd.Series | None:
    modality = query.modality
    try:
        source = Query(read_side(modality, role="query", layer=query.layer))
    except ValueError:  # Since the transfer, the counts were scaled or dropped.
        return None

    counts, places, depths = source.side.counts, query.rows, np.full(query.cells.n_obs, np.nan)
    for cells in chunks(source, _some(np.arange(modality.n_obs))):
        rows = counts.rows(cells)
        depths[places[cells]] = rows.sum(axis=1) if counts.are_counts else np.diff(rows.indptr)
    features = "peaks" if source.has_peaks else "genes"
    name = f"Counts in {features}" if counts.are_counts else f"Detected {features}"
    return pd.Series(depths, name=name)


def _some(rows: Integers) -> Integers:
    return np.sort(np.random.default_rng(0).permutation(rows)[:MAX_CELLS])
