"""Find the reference's types in the query, without assuming that the two have the same composition.

The query is a mixture with one Gaussian for each type, whose centre may be displaced. Such a mixture fits a cluster
equally well under any name, if it may move that type far enough. So the names come from evidence that no shift touches:
each cell's fit to the markers is its prior over the types.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from .._linalg import group_means, one_hot, whitening
from .._markers import marker_prior
from .._recipe import Recipe
from ._displacement import Displacement, Expectation
from ._mixture import Mixture, within_covariance

N_RIGID_ROUNDS = 4
"""In these first rounds the types move only together. One that moved alone too early could take a relative's cells."""

N_FREE_ROUNDS = 6

SMALL_TYPE_PENALTY = 20.0
"""In the rigid rounds a type's log-likelihood falls by this, over its number of reference cells.

The centre of a few cells is poorly known and lies near the middle, where it would take every cell that fits badly.
"""

SMALL_TYPE = 20.0
"""A type with this many of the query's cells has half the recipe's `small_type_cost`..."""

SMALL_QUERY = 300.0
"""...and in a query of this many cells all costs are halved. In a large one, noise forms no groups."""

SECOND_START_SLOPE = 0.65
"""The second start has the reference's composition around the query's mean, and types this much closer together."""

DISPLACEMENT_PENALTY = 0.7
"""Between two fits, the cost in log-likelihood of moving a cell's type alone by e times the squared distance.

How far platforms move types is not known, so being in place counts for much, and being a little less far for little.
"""

N_RELATIVES = 3
"""A type may hold the cells of one of this many nearest types..."""

MIN_SPLIT_GAP = 3.0
"""...if its cells form two groups along their contrast, this many standard deviations apart. One Gaussian gives 2.7."""

MIN_SPLIT_CELLS = 10
"""Each of the two groups must have this many cells."""

MIN_SPLIT_GAIN = 2.0
"""A split is kept if it gains this log-likelihood for each cell that it renames. Any cut gains a little."""


def fit_mixture(
    points: Tensor, marker_fit: Tensor, expected: Expectation, recipe: Recipe, known: Tensor | None = None
) -> tuple[Mixture, Tensor]:
    """Fit the mixture from each start, and return the most probable fit with the cells' probabilities.

    If those are `known`, only place the types.
    """
    fit = _Fit(points, marker_prior(marker_fit, recipe.marker_weight), expected, recipe)
    if known is not None:
        return fit.mixture(known), known
    shares = expected.sizes / expected.sizes.sum()
    if recipe.marker_weight:
        starts = [one_hot((fit.prior + fit.possible).argmax(1), len(shares))]
    else:
        starts = [fit.rigidly(recipe.expected_slope * expected.centres)]
    if recipe.second_start:
        starts.append(fit.rigidly(SECOND_START_SLOPE * (expected.centres - shares @ expected.centres) + points.mean(0)))
    fits = [fit.freely(start) for start in starts]
    scores = [fit.score(found) for found in fits]
    best_score = max(scores)
    best = fits[scores.index(best_score)]
    if recipe.marker_weight:
        for cells, label, relative in fit.splits(best[1]):
            memberships = best[1].clone()
            memberships[cells, relative] += memberships[cells, label]
            memberships[cells, label] = 0
            parted = fit.freely(memberships)
            changed = (parted[1].argmax(1) != best[1].argmax(1)).float().mean()
            if (score := fit.score(parted)) - best_score > MIN_SPLIT_GAIN * changed:
                best, best_score = parted, score
    return best


def small_type_costs(memberships: Tensor, recipe: Recipe) -> Tensor:
    """Find the log-odds against each type that keep a small query, mostly of one type, from parting along its noise."""
    sizes, n_cells = memberships.sum(0), len(memberships)
    purity = (sizes / n_cells).square().sum()
    return recipe.small_type_cost * purity / (1 + sizes / SMALL_TYPE) / (1 + (n_cells / SMALL_QUERY) ** 2)


class _Fit:
    """Expectation and maximisation for one set of cells."""

    def __init__(self, points: Tensor, prior: Tensor, expected: Expectation, recipe: Recipe) -> None:
        self.points, self.prior, self.expected, self.recipe = points, prior, expected, recipe
        self.shape = expected.shape
        self.to_unit = whitening(self.shape)
        self.displace = Displacement(expected, self.to_unit, recipe)
        self.possible = torch.zeros_like(expected.sizes).masked_fill(expected.sizes == 0, -torch.inf)

    def rigidly(self, centres: Tensor) -> Tensor:
        """Find memberships by moving all types together from these centres, with no help from the markers."""
        sizes = self.expected.sizes.clamp(min=1)
        cautious = self.possible - SMALL_TYPE_PENALTY / sizes
        nearest = Mixture(centres, self.to_unit, cautious).probabilities(self.points).argmax(1)
        memberships, log_shares = one_hot(nearest, len(centres)), self.recipe.reference_prior * sizes.log()
        for step in range(N_RIGID_ROUNDS + 1):
            if step:
                centres, log_shares = self._centres(memberships, rigid=True)
            to_unit = self._whitening(memberships, centres, self.recipe.rigid_query_covariance)
            memberships = Mixture(centres, to_unit, log_shares + cautious).probabilities(self.points)
        return memberships

    def freely(self, memberships: Tensor) -> tuple[Mixture, Tensor]:
        """Go on from these memberships, and let each type move."""
        for _ in range(N_FREE_ROUNDS):
            mixture = self.mixture(memberships)
            memberships = mixture.probabilities(self.points, self.prior - small_type_costs(memberships, self.recipe))
        return mixture, memberships

    def mixture(self, memberships: Tensor) -> Mixture:
        """Place the types, given their cells."""
        centres, log_shares = self._centres(memberships, rigid=False)
        to_unit = self._whitening(memberships, centres, self.recipe.query_covariance)
        return Mixture(centres, to_unit, log_shares + self.possible)

    def score(self, found: tuple[Mixture, Tensor]) -> float:
        """Judge how a fit groups the cells by their likelihood, and how it names them by the markers and the moves."""
        mixture, memberships = found
        sizes = memberships.sum(0)
        # Each type is put on its cells, or the likelihood would also charge for its move, and with the square.
        followed = sizes / (sizes + 1)
        centres = torch.lerp(mixture.centres, group_means(self.points, memberships), followed[:, None])
        to_unit = self._whitening(memberships, centres, self.recipe.query_covariance)
        likelihood = Mixture(centres, to_unit, mixture.log_shares).log_density(self.points, self.prior).sum()
        # A centre that follows its cells gains this by chance, so a few cells of one type would be spread over many.
        chance = followed.sum() * centres.shape[1] / 2
        moves = DISPLACEMENT_PENALTY * sizes @ self.displace.unexplained(centres, sizes).log1p()
        # Squared, the markers' objection bounds what any gain in likelihood may overrule.
        objection = (memberships * self.prior).sum(1).mean()
        chance += sizes @ small_type_costs(memberships, self.recipe)
        return float((likelihood - chance - moves) / len(self.points) - objection**2)

    def splits(self, memberships: Tensor) -> Iterator[tuple[Tensor, int, int]]:
        """Propose cells, their type, and a relative with few cells toward which they stand out from the rest of it.

        No start parts two types if a shift has carried one onto the other.
        """
        labels, sizes = memberships.argmax(1), memberships.sum(0)
        centres, points = self.expected.centres @ self.to_unit, self.points @ self.to_unit
        nearest = (torch.cdist(centres, centres) - self.possible).argsort(1)[:, 1 : N_RELATIVES + 1]
        for label in (torch.bincount(labels) >= 2 * MIN_SPLIT_CELLS).nonzero()[:, 0].tolist():
            cells = (labels == label).nonzero()[:, 0]
            along, order = (points[cells] @ (centres[nearest[label]] - centres[label]).T).sort(0)
            gaps, cuts = _best_cuts(along)
            gaps = gaps * (sizes[nearest[label]] < len(cells) - cuts) * (self.expected.sizes[nearest[label]] > 0)
            if gaps[which := gaps.argmax()] >= MIN_SPLIT_GAP:
                yield cells[order[cuts[which] :, which]], label, int(nearest[label, which])

    def _centres(self, memberships: Tensor, *, rigid: bool) -> tuple[Tensor, Tensor]:
        sizes = memberships.sum(0)
        centres = self.displace(group_means(self.points, memberships), sizes, rigid=rigid)
        return centres, ((sizes + 1) / len(self.points)).log()

    def _whitening(self, memberships: Tensor, centres: Tensor, query_share: float) -> Tensor:
        # Scatter about centres that are still wrong shows where types have moved, and so which directions to distrust.
        observed = within_covariance(self.points, memberships, centres)
        spread = ((observed @ self.to_unit) * self.to_unit).sum() / len(self.shape)
        return whitening(torch.lerp(spread.clamp(min=1e-12) * self.shape, observed, query_share))


def _best_cuts(values: Tensor) -> tuple[Tensor, Tensor]:
    """Cut each sorted column in two, as k-means would. Return the gaps in standard deviations, and the cuts."""
    n_cells, values = len(values), values - values.mean(0)
    below = torch.arange(MIN_SPLIT_CELLS, n_cells - MIN_SPLIT_CELLS + 1, device=values.device)
    between, best = (values.cumsum(0)[below - 1].square() / (below * (n_cells - below))[:, None]).max(0)
    share, within = below[best] / n_cells, values.square().mean(0) - between
    return (between / (share * (1 - share) * within.clamp(min=1e-12))).sqrt(), below[best]
