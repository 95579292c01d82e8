"""Labels and batches: columns of `.obs`, in a modality or in its MuData."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from natsort import natsorted

from .._keys import Keys
from .._logging import logger
from .._match import Integers, examples
from ._containers import modality_name, rows_in_parent

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

MISSING_LABELS = ("", "nan", "NaN", "None", "<NA>")
"""What a missing value becomes in a column that was turned into text."""

_LABEL_WORDS = re.compile("type|label|annot|cluster|class|ident|leiden|louvain", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Labels:
    """The reference's cell types."""

    codes: Integers
    """For each cell, its position in `classes`, or -1 if it has no label."""
    classes: pd.Index
    colors: list[str] | None
    notes: dict[str, str]


def read_labels(reference: AnnData, label_key: str, *, parent: MuData | None = None) -> Labels:
    """Read the labels from the reference's `.obs`, or else from that of its MuData."""
    values, owner = read_obs(reference, label_key, parent, option="label_key")
    labels = as_categorical(values)
    palette = owner.uns.get(Keys.colors(values.name))
    used = np.isin(np.arange(len(labels.categories)), labels.codes) & ~labels.categories.isin(MISSING_LABELS)
    colors = None
    if palette is not None and len(palette) >= len(used):
        colors = [str(color) for color, keep in zip(palette, used, strict=False) if keep]
    classes = labels.categories[used]
    codes = labels.set_categories(classes).codes.astype(np.int64)

    column = f"`label_key={label_key!r}`"
    n_labelled = int((codes >= 0).sum())
    if len(classes) < 2:
        raise ValueError(f"{column} must hold at least two cell types, but it holds {examples(classes)}.")
    fractional = pd.api.types.is_float_dtype(classes) and (classes != np.round(classes)).any()
    if fractional or len(classes) == n_labelled > 1000:
        raise ValueError(f"{column} holds {len(classes):,} values such as {examples(classes)}, not cell types.")

    note = f"{len(classes):,} types from `{'obs' if owner is reference else 'mdata.obs'}[{values.name!r}]`"
    if n_labelled < len(codes):
        note += f"; {len(codes) - n_labelled:,} cells without a label are left out of training"
    logger.info("labels: %s", note)
    return Labels(codes, classes, colors, {"labels": note})


def as_categorical(values: pd.Series) -> pd.Categorical:
    """Order plain values as anndata does on saving, so that saving changes no result."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array
    if pd.api.types.infer_dtype(values).startswith("mixed"):
        values = values.map(str, na_action="ignore")
    return pd.Categorical(values, categories=natsorted(values.dropna().unique().tolist()))


def read_batches(adata: AnnData, batch_key: str, parent: MuData | None, *, option: str) -> Integers:
    """Give the batches numbers from 0. Cells without one form a batch of their own."""
    codes = as_categorical(read_obs(adata, batch_key, parent, option=option)[0]).codes
    return np.unique(codes, return_inverse=True)[1]


def read_obs(adata: AnnData, key: str, parent: MuData | None, *, option: str) -> tuple[pd.Series, AnnData | MuData]:
    """Return a column with one value for each cell of `adata`, and the object that holds it."""
    if key in adata.obs:
        return adata.obs[key], adata
    if parent is not None:
        for column in (key, f"{modality_name(parent, adata)}:{key}"):
            if column in parent.obs:
                return parent.obs[column].iloc[rows_in_parent(parent, adata)], parent

    tables = [adata.obs] if parent is None else [adata.obs, parent.obs]
    columns = [str(c) for obs in tables for c in obs if not pd.api.types.is_float_dtype(obs[c])]
    likely = difflib.get_close_matches(str(key), columns)
    if option == "label_key":
        likely += filter(_LABEL_WORDS.search, columns)
    raise ValueError(
        f"`{option}={key!r}` is not a column of `.obs`{'' if parent is None else ' or `mdata.obs`'}. "
        f"Likely columns: {examples(likely or columns, 12)}."
    )
