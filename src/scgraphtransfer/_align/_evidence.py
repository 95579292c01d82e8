"""What a cell's own accessibility says about its type, without its neighbours."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .._embed import Cells, effective_counts
from .._linalg import group_means
from .._recipe import Recipe
from ._displacement import Displacement, Expectation


@dataclass(frozen=True, eq=False)
class CountEvidence:
    """A linear discriminant for each count."""

    directions: Tensor
    offsets: Tensor

    @classmethod
    def fit(cls, cells: Cells, memberships: Tensor, expected: Expectation, noise: Tensor, recipe: Recipe) -> Self:
        """Take the directions from the reference, and put each boundary halfway between two types of the query.

        Directions from the query would repeat the errors of its graph, which blurs related types.
        """
        sizes = memberships.sum(0)
        means = group_means(cells.shared, memberships * cells.depth[:, None])
        centres = Displacement(expected, torch.eye(len(noise)).to(noise), recipe)(means, sizes, rigid=False).double()
        directions = torch.linalg.solve(noise.double(), recipe.expected_slope * expected.centres.double().T)

        # One offset for each type cannot suit every pair, so close and common pairs come first.
        scores = centres @ directions
        wanted = (scores.T - scores + scores.diagonal()[:, None] - scores.diagonal()) / 2
        distances = torch.cdist(centres, centres).square()
        weights = (
            torch.outer(sizes + 1, sizes + 1).sqrt() / (distances + 1e-3 * distances.mean() + 1e-12)
        ).fill_diagonal_(0)
        offsets = torch.linalg.solve(weights.sum(0).diag() - weights + weights.mean(), (weights * wanted).sum(0))
        return cls(directions.float(), offsets.float())

    def __call__(self, cells: Cells) -> Tensor:
        """Find the log-likelihood of each cell under each type."""
        return effective_counts(cells.depth) * torch.addmm(self.offsets, cells.shared, self.directions)
