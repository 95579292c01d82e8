"""Check groups of cells against their types' genes, as a biologist would.

The alignment moves each type to the cells nearest to it, so it fits whatever it is given. The genes do not move. What
a platform does to each is learnt from the cells with other labels, and how well a right label can be expected to fit
from the best-fitting cells of the same run.
"""

from functools import cached_property

import numpy as np

from .._embed import type_weights
from .._match import merging
from .._panel import Floats, is_measured, n_markers, of_the_others, own_markers, top_genes
from ._groups import Groups, quantile
from ._profiles import Precedent, Profiles

N_RIVALS = 30
"""A type is compared with this many of the types most like it."""

GOOD_FIT = 0.75
"""A cell is measured against this quantile of all, so that up to three quarters may be new."""

ONE_LABEL = (0.25, 0.7)
"""Between these purities, a batch goes from relying on its own labels to relying on the fitted sample's."""

MIN_SCATTER = 0.3
"""Within a group, a gene's variance is at least this share of its squared mean, unless the values were smoothed."""

SURE = 2.0
"""A gene counts as gained or lost only beyond this many standard errors."""


class Comparison:
    """The groups of one batch beside the reference's types, as logarithms."""

    SIGNS = (
        *("markers_kept", "residual", "distance"),
        *("weakest_markers", "sample_markers", "own_markers", "direction", "gained", "lost", "smoothness"),
    )

    def __init__(self, profiles: Profiles, groups: Groups) -> None:
        seen = is_measured(groups.means.any(0), int(groups.sizes.sum()), profiles.detected, profiles.sizes)
        self.genes = genes = seen if seen.any() else ~seen
        self.profiles, self.groups, self.labels, self.k = profiles, groups, groups.labels, n_markers(int(genes.sum()))
        self.logs, self.noise = groups.logs[:, genes], groups.noise[:, genes]
        self.types, self.type_weights = np.log1p(profiles.means[:, genes]), type_weights(profiles.sizes)
        self.middle = self.type_weights @ self.types
        self.reliance = np.interp(groups.purity, ONE_LABEL, (0, 1))

        members = merging(self.labels, len(self.types)).T * groups.weights
        self.weights = members.sum(1)
        self.differences = (
            np.log1p(members @ groups.means[:, genes] / self.weights.clip(min=1e-9)[:, None]) - self.types
        )
        sums, weights = self.weights[:, None] * self.differences, self.weights
        if earlier := profiles.precedent:
            sums = sums + self.reliance * earlier.weights[:, None] * earlier.differences[:, genes]
            weights = weights + self.reliance * earlier.weights
        self.platform = of_the_others(sums, weights)[self.labels]
        self.corrected = self.logs - self.platform

        known = np.flatnonzero(profiles.sizes)
        self.rivals, self.markers, self.is_marker = {}, {}, np.zeros(genes.sum(), bool)
        for label in np.union1d(known, self.labels).tolist():
            others = known[known != label]
            excess = self.types[label] - self.types[others]
            nearest = np.argsort(np.square(excess).sum(1))[:N_RIVALS]
            self.rivals[label], self.markers[label] = others[nearest], top_genes(excess[nearest], self.k)
            self.is_marker[self.markers[label]] = True

    def precedent(self) -> Precedent:
        """Sum up this batch for others."""
        differences = np.zeros_like(self.profiles.means)
        differences[:, self.genes] = self.differences
        return Precedent(differences, self.weights.astype(np.float32), self._levels.astype(np.float32))

    def signs(self) -> Floats:
        """Measure each group by each of `SIGNS`."""
        earlier, (_, weakest, own) = self.profiles.precedent, self._markers_shown
        levels = self._levels + (self.reliance * (earlier.levels - self._levels) if earlier else 0)
        kept, closeness, nearness = self._fits - levels[:, None]
        typical = np.full(len(own), quantile(weakest, self.groups.weights, 0.6))
        rest = self._direction, self._gained, self._lost, self._smoothness
        return np.column_stack([kept, -closeness, -nearness, weakest, typical, own, *rest])

    @cached_property
    def _levels(self) -> Floats:
        return np.array([quantile(values, self.groups.sizes, GOOD_FIT) for values in self._fits])

    @cached_property
    def _fits(self) -> Floats:
        """The markers shown, and how small the residual is beside the variety within the type, and between types."""
        found, expected, noise = self._contrasts
        residual = _beyond(np.square(found - expected[self.labels]).sum(1), noise, 0.2)
        between = self.type_weights @ np.square(expected).sum(1) + 1e-12
        within = self.profiles.variety[:, self.genes][:, self.is_marker].sum(1).clip(min=0)
        within = within[self.labels] + self.type_weights @ within + 0.02 * between
        return np.array([self._markers_shown[0], -np.log(residual / within + 0.1), -np.log(residual / between + 0.02)])

    @cached_property
    def _markers_shown(self) -> Floats:
        """The share shown of the type's excess over the average rival, the hardest one, and all at once."""
        average, weakest, own = shares = np.zeros((3, len(self.labels)))
        for label in np.unique(self.labels).tolist():
            rows, genes, profile = self.labels == label, self.markers[label], self.types[label]
            rivals, found = self.types[self.rivals[label]], self.corrected[rows]
            floor = np.take_along_axis(rivals, genes, 1)
            excess = (profile[genes] - floor).clip(min=1e-6)
            shown = (found[:, genes] - floor).clip(0, excess).sum(2) / excess.sum(1)
            average[rows], weakest[rows] = shown.mean(1), shown.min(1)

            genes, lead = own_markers(profile, rivals)
            floor, weights = np.median(rivals[:, genes], 0), lead.clip(min=1e-3)
            shown = ((found[:, genes] - floor) / (profile[genes] - floor).clip(min=1e-6)).clip(0, 1)
            own[rows] = shown @ weights / weights.sum()
        return shares

    @cached_property
    def _contrasts(self) -> tuple[Floats, Floats, Floats]:
        """The groups and the types on all markers, less the average type, and the noise in each group's."""
        found, expected = ((each - self.middle)[:, self.is_marker] for each in (self.corrected, self.types))
        return found, expected, self.noise[:, self.is_marker].sum(1)

    @cached_property
    def _direction(self) -> Floats:
        """How well the group's contrast correlates with its type's, on a scale that stretches the high end."""
        found, expected, noise = self._contrasts
        found, expected = (each - each.mean(1, keepdims=True) for each in (found, expected[self.labels]))
        lengths = np.sqrt(_beyond(np.square(found).sum(1), noise, 0.5) * np.square(expected).sum(1) + 1e-12)
        return -np.log(1.05 - ((found * expected).sum(1) / lengths).clip(max=1))

    @property
    def _gained(self) -> Floats:
        """What the group shows that the best-fitting one with its label does not. If much, one of them is misnamed."""
        merit = self._direction + 3 * self._markers_shown[0] - 1 / np.sqrt(self.groups.sizes)
        best, margin = np.where(self._namesakes, merit, -np.inf).argmax(1), SURE * np.sqrt(self.noise)
        gained = self._beside_markers(self.logs - margin - (self.logs + margin)[best], self.k)
        if not (earlier := self.profiles.precedent):
            return gained
        # In a batch of one label the best group may be new too, but the fitted cells with that label can stand in.
        fitted = (self.types + earlier.differences[:, self.genes].clip(min=0))[self.labels]
        gaps = (self.reliance * earlier.weights[self.labels, None]) * (self.logs - 2 * margin - fitted)
        return np.maximum(gained, self._beside_markers(gaps, self.k))

    @property
    def _lost(self) -> Floats:
        """How much more it lacks of a few of its type's genes than the best groups with its label do."""
        expected = self.types[self.labels] + self.platform.clip(max=0)
        lost = self._beside_markers(expected - self.logs - SURE * np.sqrt(self.noise), max(self.k // 4, 2))
        return lost - np.array([quantile(lost[rows], self.groups.sizes[rows], 0.1) for rows in self._namesakes])

    @property
    def _smoothness(self) -> Floats:
        """How much less a group's cells scatter than counts do. Smoothed cells agree with their neighbours anyway."""
        groups, weights = self.groups, np.minimum(self.groups.means, 1)
        ratios = groups.n_read[:, None] * groups.errors / (groups.means**2 + 1e-12)
        scatter = (weights * np.log(ratios + 1e-3)).sum(1) / (weights.sum(1) + 1e-12)
        return np.full(len(scatter), np.clip(np.log(MIN_SCATTER) - quantile(scatter, groups.sizes, 0.5), 0, 2))

    @property
    def _namesakes(self) -> np.ndarray:
        return np.equal.outer(self.labels, self.labels)

    def _beside_markers(self, gaps: Floats, k: int) -> Floats:
        """Set each group's `k` widest gaps beside the excess of a typical type's markers."""
        typical = self.type_weights @ _top_mean(self.types - self.middle, self.k) + 1e-12
        return np.log(_top_mean(gaps, k) / typical + 0.1)


def _beyond(squares: Floats, noise: Floats, at_least: float) -> Floats:
    """Take noise from sums of squares, but leave this share of them: the noise is itself an estimate."""
    return np.maximum(squares - noise, at_least * squares)


def _top_mean(values: Floats, k: int) -> Floats:
    return np.take_along_axis(values, top_genes(values, k), -1).clip(min=0).mean(-1)
