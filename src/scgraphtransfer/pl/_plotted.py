"""A labelled query, as the plots read it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..tl._labelled import Labelled
from ._colors import type_colors
from ._columns import as_groups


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

    @cached_property
    def classes(self) -> list[str]:
        """The reference's types, which name the columns of `obsm` and `varm` even after subsetting."""
        return [str(name) for name in self.record["classes"]]

    @cached_property
    def labels(self) -> pd.Categorical:
        """Each cell's label."""
        return as_groups(self.cells.obs[self.keys.label])

    @cached_property
    def reliability(self) -> pd.Categorical:
        """Each cell's reliability."""
        return as_groups(self.cells.obs[self.keys.reliability])

    @cached_property
    def colors(self) -> dict[str, str]:
        """The colour of each type."""
        return type_colors(self)
