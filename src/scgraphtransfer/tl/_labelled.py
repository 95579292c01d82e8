"""A labelled query, as the functions that work with a result see it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._keys import Keys
from .._match import Integers, Peaks, examples
from .._read import (
    MISSING_LABELS,
    Container,
    Side,
    as_categorical,
    find_query,
    find_result,
    read_features,
    read_obs,
    read_side,
    rows_in_parent,
)
from .._write import check_writable, quietly, show_in_parent

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

SAME_CELLS = 0.9
"""A label is a class by another name if each has more than this share of the other's cells."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """Where the parts of one result are."""

    cells: AnnData | MuData
    """The object with the result's `obs`, `obsm` and `uns`: a whole MuData if it was labelled as a multiome."""
    modality: AnnData
    """The object with the counts and the result's `varm`."""
    parent: MuData | None
    """The MuData that holds `modality`, if one does."""
    keys: Keys

    @classmethod
    def find(cls, query: AnnData | MuData, key: str, query_mod: str) -> Self:
        """Find the result that was written under `key`."""
        keys = Keys(key)
        return cls(find_result(query, keys, query_mod)[0], *find_query(query, query_mod), keys)

    @property
    def rows(self) -> Integers:
        """The row of `cells` for each cell of `modality`."""
        return rows_in_parent(self.parent, self.modality) if self._is_multiome else np.arange(self.modality.n_obs)

    @property
    def obs_parent(self) -> MuData | None:
        """The MuData in which to look for a column that `cells` lacks."""
        return None if self._is_multiome else self.parent

    @property
    def _is_multiome(self) -> bool:
        return self.cells is not self.modality

    def check_writable(self) -> None:
        """Refuse before the work what would fail after it."""
        check_writable(Container([self.modality], self.parent), self.keys.uns)

    def write(self, obs: dict[str, Any], *, obsm: dict[str, Any], uns: dict[str, Any]) -> None:
        """Add fields to the result."""
        with quietly():
            for field, values in (("obsm", obsm), ("obs", obs), ("uns", uns)):
                for name, value in values.items():
                    # The first write turns a view into an object of its own, with new fields.
                    getattr(self.cells, field)[name] = value
            if self.obs_parent is not None:
                show_in_parent(self.obs_parent, self.modality, obs, {})


def read_column(data: Labelled, name: str, option: str) -> tuple[pd.Series, AnnData | MuData]:
    """Return a value for each cell, and the object that holds them: in a multiome, that may be either modality."""
    if data.cells is not data.modality and name not in data.cells.obs:
        for prefix, modality in data.cells.mod.items():
            if (column := name.removeprefix(f"{prefix}:")) in modality.obs:
                values = modality.obs[column].set_axis(rows_in_parent(data.cells, modality))
                return values.reindex(range(data.cells.n_obs)), modality
    return read_obs(data.cells, name, data.obs_parent, option=option)


def read_groupby(data: Labelled, groupby: str) -> pd.Categorical:
    """Read a column that must hold groups, and not measurements."""
    column = read_column(data, groupby, "groupby")[0]
    values = column.dropna()
    if values.empty or (pd.api.types.is_float_dtype(values) and values.nunique() > max(len(values) / 2, 1)):
        raise ValueError(f"`groupby={groupby!r}` must hold groups, but its values are {examples(values)}.")
    return as_categorical(column).remove_unused_categories()


def current_labels(data: AnnData | MuData, keys: Keys) -> pd.Categorical:
    """Read the labels as the user has left them. A blank is missing, also in a column that was turned into text."""
    labels = as_categorical(data.obs[keys.label])
    return labels.set_categories(labels.categories[~labels.categories.isin(MISSING_LABELS)])


def label_codes(data: AnnData | MuData, keys: Keys) -> tuple[Integers, pd.Index]:
    """Give each cell's label as a position in the classes followed by the user's own labels, or -1 if it has none."""
    labels = current_labels(data, keys).remove_unused_categories()
    names, used = pd.Index(data.uns[keys.uns]["classes"]), labels.categories
    if not (used.isin(names).all() or all(map(pd.api.types.is_numeric_dtype, (names, used)))):
        names, used = names.astype(str), used.astype(str)
    if len(own := used[~used.isin(names)].unique()):
        names = names.append(own)
    return np.append(names.get_indexer(used), -1)[labels.codes], names


def label_classes(data: AnnData | MuData, keys: Keys) -> Integers:
    """Find the class whose cells each label of `label_codes` has, under whatever name, or -1 if they were regrouped."""
    origins = _origins(data, keys)
    same = origins > SAME_CELLS * np.maximum(origins.sum(1, keepdims=True), origins.sum(0))
    return np.where(same.any(1), same.argmax(1), -1)


def merged_classes(data: AnnData | MuData, keys: Keys) -> Integers:
    """Count the cells that each label of `label_codes` has from each class that went into it as a whole."""
    origins = _origins(data, keys)
    return origins * (origins > SAME_CELLS * origins.sum(0))


def new_labels(data: AnnData | MuData, keys: Keys) -> NDArray[np.bool_]:
    """Tell which labels of `label_codes` are the user's own types, and not classes that were renamed or merged."""
    codes, names = label_codes(data, keys)
    merged = merged_classes(data, keys)
    is_new = 2 * merged.sum(1) < np.bincount(codes[codes >= 0], minlength=len(names))
    is_new[: merged.shape[1]] = False
    return is_new


def absent_classes(data: AnnData | MuData, keys: Keys) -> NDArray[np.bool_]:
    """Tell which classes have no cells, under their own name or under one that the user gave them."""
    merged = merged_classes(data, keys)
    n_classes = merged.shape[1]
    renamed = merged[n_classes:][~new_labels(data, keys)[n_classes:]].any(0)
    return ~renamed & ~np.isin(np.arange(n_classes), label_codes(data, keys)[0])


def _origins(data: AnnData | MuData, keys: Keys) -> Integers:
    """Count the cells of each label of `label_codes` by their most probable class, which no edit changes."""
    codes, names = label_codes(data, keys)
    n_classes = len(data.uns[keys.uns]["classes"])
    best = np.asarray(data.obsm[keys.probabilities]).argmax(1) if keys.probabilities in data.obsm else codes
    kept = (codes >= 0) & (best < n_classes)
    return np.bincount(codes[kept] * n_classes + best[kept], minlength=len(names) * n_classes).reshape(-1, n_classes)


def is_unknown(data: AnnData | MuData, keys: Keys) -> NDArray[np.bool_]:
    """Tell which cells are like no reference type."""
    return data.obs[keys.reliability].isin(["unknown"]).to_numpy()


def recorded_params(query: AnnData | MuData, key: str, query_mod: str) -> dict[str, Any]:
    """Return what the transfer resolved, or nothing if the query is not labelled."""
    record = query.uns.get(key) or find_query(query, query_mod)[0].uns.get(key, {})
    return record.get("params", {})


def read_named(adata: AnnData, parent: MuData | None, layer: str | None) -> tuple[Side, pd.Index]:
    """Read a query's values, with the name of each feature."""
    side = read_side(adata, role="query", layer=layer, parent=parent)
    if side.columns is None:
        return side, adata.raw.var_names[read_features(adata.raw.var)[1]]
    return side, adata.var_names[side.columns]


def read_peaks(adata: AnnData, parent: MuData | None, layer: str | None) -> tuple[Side, pd.Index, Peaks]:
    """Read a query that must be of peaks."""
    side, names = read_named(adata, parent, layer)
    if not isinstance(side.features, Peaks):
        raise ValueError(f"This needs a query of peaks, but its features are genes: {examples(names)}.")
    return side, names, side.features


def locate(wanted: pd.Series | pd.Index, names: pd.Index) -> Integers:
    """Find the first column of each wanted name."""
    first = np.flatnonzero(~names.duplicated())
    positions = names[first].get_indexer(wanted)
    if (positions < 0).any():
        raise ValueError(f"The query has no peaks {examples(wanted[positions < 0])}. It has {examples(names)}.")
    return first[positions]
