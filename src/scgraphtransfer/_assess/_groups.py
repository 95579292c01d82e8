"""Divide cells into small groups of one type, and pool their genes. One cell shows too few to be judged on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from .._match import Integers, merging
from .._panel import SMALL_TYPE, Floats

GROUP_CELLS = 40
"""A group is cut in two if it has this many cells..."""

GROUP_SHARE = 0.025
"""...and this share of all. So a large sample is not divided more finely than a small one."""

MIN_PART = 8
"""Each part has at least this many cells."""

AXIS_CELLS = 10_000
"""About this many cells of a group show the direction in which it is cut."""


def divide(points: Floats, labels: Integers) -> Integers:
    """Cut each label's cells across their longest axis, as k-means would, until all groups are small."""
    groups, n_groups = np.full(len(labels), -1), 0
    limit = max(GROUP_CELLS, GROUP_SHARE * (labels >= 0).sum())
    waiting = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    while waiting:
        if len(cells := waiting.pop()) < limit:
            groups[cells], n_groups = n_groups, n_groups + 1
            continue
        some = points[cells[:: len(cells) // AXIS_CELLS + 1]].astype(float)
        some -= some.mean(0)
        along = points[cells] @ np.linalg.eigh(some.T @ some)[1][:, -1]
        order, below = np.argsort(along), np.arange(MIN_PART, len(cells) - MIN_PART + 1)
        between = (along[order] - along.mean()).cumsum()[below - 1] ** 2 / (below * (len(cells) - below))
        waiting += np.split(cells[order], [below[between.argmax()]])
    return groups


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups of one batch, or of a reference."""

    labels: Integers
    sizes: Integers
    means: Floats
    """Groups by genes."""
    errors: Floats
    """The variances of those means."""
    n_read: Integers
    """How many of each group's cells they are of."""

    @classmethod
    def of(cls, groups: Integers, labels: Integers, values: csr_array, read: Integers | slice = slice(None)) -> Self:
        """Pool the `values` of the cells that were `read`. Cells of group -1 are left out."""
        numbers, first, sizes = np.unique(groups, return_index=True, return_counts=True)
        members = merging(groups[read], groups.max() + 1).T.tocsr()
        n_read = members.sum(1)[:, None]
        means, squares = ((members @ each).toarray() / n_read for each in (values, values.power(2)))
        errors = np.where(n_read > 1, (squares - means**2).clip(min=0) / (n_read - 1).clip(min=1), squares)
        return cls(labels[first[numbers >= 0]], sizes[numbers >= 0], means, errors, n_read[:, 0].astype(int))

    @property
    def logs(self) -> Floats:
        """The logarithms of one more than the means."""
        return np.log1p(self.means)

    @property
    def noise(self) -> Floats:
        """The variances of those logarithms."""
        return self.errors / (1 + self.means) ** 2

    @property
    def label_sizes(self) -> Floats:
        """For each group, the number of cells with its label."""
        return np.bincount(self.labels, self.sizes)[self.labels]

    @property
    def weights(self) -> Floats:
        """How much each group counts in an average over labels."""
        return self.sizes / (self.label_sizes + SMALL_TYPE)

    @property
    def purity(self) -> float:
        """The chance that two cells have the same label."""
        return float(self.sizes @ self.label_sizes / self.sizes.sum() ** 2)


def quantile(values: Floats, weights: Floats | Integers, share: float) -> float:
    """Find the value below which this share of the weight lies, with no jump where a weight changes a little."""
    order = np.argsort(values)
    return float(np.interp(share * weights.sum(), weights[order].cumsum() - weights[order] / 2, values[order]))
