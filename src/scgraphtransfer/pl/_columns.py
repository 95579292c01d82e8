"""Columns of `obs`, wherever a MuData keeps them, as groups that have names."""

import numpy as np
import pandas as pd

from .._read import as_categorical
from ..tl._labelled import Labelled, read_column

NO_VALUE = "(no value)"

MAX_GROUPS = 300
"""A column with more values than this holds measurements or names, and no figure could list them."""


def read_groups(data: Labelled, name: str, option: str) -> pd.Categorical:
    """Group the cells by a column that the user named."""
    values = read_column(data, name, option)[0]
    if (n_values := values.nunique()) > MAX_GROUPS:
        raise ValueError(
            f"`{option}={name!r}` has {n_values:,} different values. Name a column of at most {MAX_GROUPS} groups."
        )
    return as_groups(values)


def as_groups(values: pd.Series) -> pd.Categorical:
    """Name the groups that occur, as text. Cells without a value form the last one, so that none goes uncounted."""
    groups = as_categorical(values)
    names = np.array([*map(str, groups.categories), NO_VALUE], dtype=object)
    used, codes = np.unique(groups.codes.astype(np.int64) % len(names), return_inverse=True)
    # Two categories may read alike, as 1 and "1" do.
    merged, distinct = pd.factorize(names[used])
    return pd.Categorical.from_codes(merged[codes], distinct)
