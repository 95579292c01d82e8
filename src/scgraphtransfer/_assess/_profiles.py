"""The reference's types on their genes, which is what a model keeps to check its labels against."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from .._embed import LIBRARY_SIZE, Moments, Projection, binarise, shares
from .._match import Genes, Integers, Peaks, Strings, merging
from .._panel import Panel, mean_of_the_others
from .._read import Rows
from ._groups import Groups, divide
from ._prediction import Floats

SCALE_PER_GENE = 2.0
"""Before logarithms, a cell is scaled to this many times its number of genes, but at most to `LIBRARY_SIZE`."""


@dataclass(frozen=True, eq=False)
class Precedent:
    """What the fitted sample showed. A later one, or a batch, relies on it as far as it has only one label."""

    differences: Floats
    """Types by genes: how the cells of each label differed from the reference's, as logarithms."""
    weights: Floats
    """How much each label counted."""
    levels: Floats
    """How well its best-fitting cells fitted, by each measure."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """The types, on the genes that tell them apart. For a query of peaks, a gene stands for the peaks near it."""

    inputs: csr_array
    """The fitted query's features by genes, scaled so that a cell's shares of them compare with `means`."""
    names: Strings
    means: Floats
    """Types by genes."""
    detected: Floats
    """The share of each type's cells that show each gene."""
    variety: Floats
    """The variance, beyond noise, of the logarithm of each gene between the groups of each type."""
    sizes: Floats
    is_activity: bool
    """Whether one side's values are expression, and the other's the activity of the same genes."""
    precedent: Precedent | None = None

    @classmethod
    def of(
        cls,
        values: csr_array,
        moments: Moments,
        labels: Integers,
        points: Floats,
        links: csr_array,
        names: Strings,
        *,
        is_activity: bool,
    ) -> Self:
        """Describe reference cells by their scaled `values` of some genes, to which `links` lead from the query."""
        groups, n_types = Groups.of(divide(points, labels), labels, values), len(moments.sizes)
        members = merging(groups.labels, n_types).T * (groups.sizes / groups.label_sizes)
        variety = members @ ((groups.logs - np.log1p(members @ groups.means)[groups.labels]) ** 2 - groups.noise)
        detected = Moments.of(binarise(values), labels, n_types).means
        return cls(links, names, moments.means, detected, variety.astype(np.float32), moments.sizes, is_activity)

    def reader(self, shared: Projection, features: Genes | Peaks) -> Callable[[Rows], csr_array]:
        """Prepare to read the genes of cells with these `features`, as the `shared` projection reads their counts."""
        inputs, depth_weights = replace(shared, inputs=self.inputs).columns(features)

        def read(rows: Rows) -> csr_array:
            counts = rows.counts if rows.activity is None else rows.activity
            counts = binarise(counts) if shared.values == "open" else counts
            return shares(counts @ inputs, counts @ depth_weights)

        return read

    def panel(self) -> tuple[Panel, Integers]:
        """Choose each type's markers among the genes that the fitted query has. Also give their positions."""
        genes = np.flatnonzero(self.inputs.sum(0))
        floors = None
        if self.is_activity and (fitted := self.precedent):
            sums = fitted.weights[:, None] * (np.log1p(self.means) + fitted.differences)
            floors = mean_of_the_others(sums[:, genes], fitted.weights)
        panel, used = Panel.choose(self.names[genes], self.means[:, genes], self.detected[:, genes], self.sizes, floors)
        return panel, genes[used]


def cell_total(n_genes: int) -> np.float32:
    """Give the sum to which a cell with so many genes is scaled."""
    return np.float32(min(SCALE_PER_GENE * n_genes, LIBRARY_SIZE))
