"""Each type's own markers, and how far they back a label. A result keeps them, and checking it needs no torch."""

from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from ._match import Integers, Strings, merging

Floats = NDArray[np.floating[Any]]

N_MARKERS = 20
"""A type has this many markers, or a tenth of a small panel, but at least four."""

SMALL_TYPE = 20
"""A label of this many cells counts half as much as a common one, in any average over labels."""

PRIOR_LABELS = 0.3
"""A platform's effect is estimated as if this many more labels showed none."""

ACTIVITY_SLOPE = 0.4
"""A marker's activity stands out by about this share of what its expression does."""

MIN_EXPECTED_CELLS = 30
"""A gene with no count in a query was not measured, if at the reference's rate this many cells would show it."""

MIN_SUPPORT = 0.35
"""Below this, a label is more often wrong than right."""


def n_markers(n_genes: int) -> int:
    """Say how many markers a type has among so many genes."""
    return int(min(np.clip(n_genes // 10, 4, N_MARKERS), n_genes))


def top_genes(values: Floats, k: int) -> Integers:
    """Find the `k` highest along the last axis, in no order."""
    return np.argpartition(-values, min(k, values.shape[-1]) - 1)[..., :k]


def own_markers(profile: Floats, rivals: Floats) -> tuple[Integers, Floats]:
    """Find the genes in which a type most exceeds all its rivals, best first, and by how much."""
    lead = profile - rivals.max(0)
    genes = np.argsort(-lead, kind="stable")[: n_markers(len(lead))]
    return genes, lead[genes]


def is_measured(seen: NDArray[np.bool_], n_cells: int, detected: Floats, sizes: Floats) -> NDArray[np.bool_]:
    """Tell which genes an assay can show, given those `seen` in so many cells, and their rates in types of `sizes`."""
    return seen | (n_cells * detected[sizes > 0].mean(0) < MIN_EXPECTED_CELLS)


def mean_of_the_others(sums: Floats, weights: Floats) -> Floats:
    """Average, for each label, the rows of all the others, given each row times its weight. Too few give NaN."""
    others = (weights.sum() - weights)[:, None]
    return (sums.sum(0) - sums) / np.where(others > PRIOR_LABELS, others, np.nan)


def of_the_others(sums: Floats, weights: Floats) -> Floats:
    """Do the same, but shrink the average of few others toward 0."""
    return (sums.sum(0) - sums) / (weights.sum() - weights + PRIOR_LABELS)[:, None]


@dataclass(frozen=True, eq=False)
class Panel:
    """The markers of all types, in the reference."""

    genes: Strings
    of_types: Integers
    """Types by ranks of positions in `genes`. A type with fewer markers has -1 for the rest."""
    logs: Floats
    """Types by genes: the logarithm of one more than the mean of the scaled values."""
    detected: Floats
    sizes: Floats
    slope: float
    """The share of a marker's excess that the query is expected to show."""

    floors: Floats
    """For activity, types by genes: the logarithms in the fitted cells of other types, or NaN if there were none."""

    @classmethod
    def choose(
        cls, names: Strings, means: Floats, detected: Floats, sizes: Floats, floors: Floats | None
    ) -> tuple[Self, Integers]:
        """Choose each type's markers by the reference alone. Also give their positions among the `names`."""
        logs, known = np.log1p(means), np.flatnonzero(sizes)
        markers = np.full((len(logs), n_markers(len(names))), -1)
        for label in known:
            rivals = logs[known[known != label]]
            genes = own_markers(logs[label], rivals)[0]
            genes = genes[logs[label, genes] > rivals[:, genes].mean(0)]
            markers[label, : len(genes)] = genes
        used = np.unique(markers[markers >= 0])
        of_types = np.where(markers >= 0, np.searchsorted(used, markers), -1)
        slope, floors = (1.0, logs[:0]) if floors is None else (ACTIVITY_SLOPE, floors)
        return cls(
            names[used].astype(object), of_types, logs[:, used], detected[:, used], sizes, slope, floors[:, used]
        ), used

    @property
    def stamp(self) -> float:
        """A number that tells this panel's cells from those of another fit that they were joined with."""
        return float(1 + crc32("\n".join(self.genes).encode()) % 2**23)

    def stored(self, values: csr_array, rows: Integers, n_cells: int) -> csr_array:
        """Put the `values` of some cells in their `rows` among all, with the stamp as a last column."""
        stamps = csr_array(np.full((len(rows), 1), self.stamp, np.float32))
        return merging(rows, n_cells).T.tocsr() @ hstack([values, stamps], "csr")

    def contrasts(self) -> Floats:
        """Find how much higher each gene is in each type than in the average other type."""
        known = self.sizes > 0
        return self.logs - (known @ self.logs - known[:, None] * self.logs) / (known.sum() - known)[:, None]

    def judge(self, values: csr_array, groups: Integers, types: Integers) -> Evidence:
        """Compare each group of `stored` cells with one of the `types`. Cells of group -1 are left out."""
        stamps = values[:, [-1]].toarray()[:, 0]
        if values.shape[1] != len(self.genes) + 1 or not np.isin(stamps, (0, self.stamp)).all():
            raise ValueError("These cells were labelled by different fits, with different markers. Check each alone.")
        members = merging(np.where(stamps > 0, groups, -1), len(types)).T.tocsr()
        sizes, values = members.sum(1), values[:, :-1]
        means, squares, detected = (
            (members @ each).toarray() / sizes.clip(min=1)[:, None] for each in (values, values.power(2), values > 0)
        )
        logs, expected = np.log1p(means), self.contrasts()[types]
        errors = np.sqrt((squares - means**2).clip(min=0) / (sizes - 1).clip(min=1)[:, None]) / (1 + means)

        # A gene's level in the cells of other types shows what the platform does to it.
        by_type = merging(types, len(self.sizes)).T * (sizes / (np.bincount(types, sizes)[types] + SMALL_TYPE))
        weights, floor = by_type.sum(1), self.logs[types] - expected
        if self.slope < 1:  # Activity has no level in common with expression.
            others = mean_of_the_others(by_type @ logs, weights)[types]
            floor = np.where(np.isnan(others), self.floors[types], others)
            # A gene with hardly any peaks near it can show little.
            expected = expected * -np.expm1(-np.maximum(floor, logs.max(0)))
        else:
            floor = floor + of_the_others(by_type @ (logs - self.logs[types]), weights)[types]
        measured = is_measured(means.any(0), sizes.sum(), self.detected, self.sizes)
        excess, expected = measured * (logs - floor), measured * expected

        own = (self.of_types[:, :, None] == np.arange(len(self.genes))).any(1)[types]
        wanted = self.slope * own * expected
        shown = (excess - errors).clip(0, wanted).sum(1) / wanted.sum(1).clip(min=1e-12)
        # Activity also follows expression less closely.
        lengths = np.sqrt(self.slope) * np.linalg.norm(excess, axis=1) * np.linalg.norm(expected, axis=1)
        support = np.sqrt(shown * ((excess * expected).sum(1) / lengths.clip(min=1e-12)).clip(0, 1))
        return Evidence(measured, sizes.astype(int), logs, detected, excess, np.where(sizes > 0, support, np.nan))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Groups of query cells by the genes of a panel."""

    measured: NDArray[np.bool_]
    sizes: Integers
    logs: Floats
    detected: Floats
    excess: Floats
    """Over what another type would show."""
    support: Floats
    """For each group, from 0 to 1: the share of its markers' excess that it shows, and the correlation on all."""
