"""A labelled query, as the plots read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._keys import RELIABILITY_COLORS
from .._logging import warn
from ..tl._labelled import Labelled, current_labels, is_unknown, label_codes, new_labels
from ..tl._marker_peaks import label_weights, stored_weights
from ._colors import type_colors
from ._columns import as_groups

UNKNOWN = "(unknown)"


@dataclass(frozen=True, eq=False)
class Plotted(Labelled):
    """A result whose types are text, whatever they were, and have colours."""

    def __post_init__(self) -> None:
        if self.cells.n_obs == 0:
            raise ValueError("The query has no cells to plot.")

    @property
    def record(self) -> dict[str, Any]:
        """The description of the run."""
        return self.cells.uns[self.keys.uns]

    @property
    def layer(self) -> str | None:
        """The layer that the transfer was told to read, if these cells have it."""
        layer = self.record["params"].get("layer")
        return layer if layer in ["X", "raw", *self.modality.layers] else None

    @cached_property
    def classes(self) -> list[str]:
        """The reference's types, which name the columns of `obsm` and `varm` even after subsetting."""
        return [str(name) for name in self.record["classes"]]

    @cached_property
    def labels(self) -> pd.Categorical:
        """Each cell's label."""
        return as_groups(pd.Series(current_labels(self.cells, self.keys)))

    @cached_property
    def outcomes(self) -> pd.Categorical:
        """Each cell's label, or a last group for unknown cells, unless the user has named a new type for them."""
        is_named = np.append(new_labels(self.cells, self.keys), False)[label_codes(self.cells, self.keys)[0]]
        names = self.labels.categories
        codes = np.where(is_unknown(self.cells, self.keys) & ~is_named, len(names), self.labels.codes)
        return pd.Categorical.from_codes(codes, [*names, self.unknown_name]).remove_unused_categories()

    @cached_property
    def unknown_name(self) -> str:
        """The name of that group, which no type has."""
        name = UNKNOWN
        while name in self.classes or name in self.labels.categories:
            name = f"({name})"
        return name

    @cached_property
    def peak_weights(self) -> pd.DataFrame:
        """Peaks by labels."""
        names = label_codes(self.cells, self.keys)[1]
        try:
            weights = label_weights(self, self.layer)
        except ValueError as error:
            warn(f"Labels whose cells were changed get no marker peaks, as the counts could not be read. {error}")
            weights = stored_weights(self)
        return pd.DataFrame(weights, columns=map(str, names))

    @cached_property
    def reliability(self) -> pd.Categorical:
        """Each cell's reliability."""
        return as_groups(self.cells.obs[self.keys.reliability])

    @cached_property
    def colors(self) -> dict[str, str]:
        """The colour of each type, and of unknown cells."""
        return type_colors(self) | {self.unknown_name: RELIABILITY_COLORS["unknown"]}
