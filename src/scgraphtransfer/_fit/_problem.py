"""What one transfer is asked to do, and what it leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._align import Aligned
from .._match import Genes, Integers, Links, Peaks, Strings
from .._model import Branch
from .._read import Query, Side
from .._recipe import Method, Recipe


@dataclass(frozen=True, eq=False)
class Problem:
    """One modality of a reference, one of a query, and the settings for that pair."""

    reference: Side
    reference_modality: int
    labels: Integers
    """The type of each reference cell, or -1."""
    classes: pd.Index
    query: Query
    modality: int
    links: Links
    """They lead from the query's gene activity, if the user gave one."""
    method: Method
    network: str
    recipe: Recipe
    compares_expression: bool
    """Whether both sides hold genes, and values of one kind."""

    @property
    def n_types(self) -> int:
        """The number of classes."""
        return len(self.classes)

    @property
    def sizes(self) -> Integers:
        """The number of reference cells of each type."""
        return np.bincount(self.labels[self.labels >= 0], minlength=self.n_types)

    @cached_property
    def names(self) -> Strings:
        """Name each shared feature: as a gene if either side has genes, and as the reference does if it can."""
        features, links = self.reference.features, self.links.reference
        if isinstance(features, Peaks) and not self.query.has_peaks:
            features, links = self.query.side.features, self.links.query
        first = links.tocsc().sorted_indices()
        return features.names[first.indices[first.indptr[:-1].clip(max=first.nnz - 1)]]

    @property
    def name(self) -> str:
        """Which modality labels which."""
        is_rna = isinstance(self.reference.features, Genes), self.query.kind == "expression"
        return " to ".join("RNA" if rna else "ATAC" for rna in is_rna)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A trained branch, with the batches of the query that it was fitted on."""

    branch: Branch
    aligned: Aligned
    embed_reference: Callable[[], NDArray[np.float32]]
    history: dict[str, list[float]]
    notes: list[str]
    """What was done to the reference."""
