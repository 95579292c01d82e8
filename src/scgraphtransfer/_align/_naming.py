"""Find the reference's types in cells whose accessibility must first be pooled with their neighbours'."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._embed import Cells
from .._graph import most_neighbors, nearest
from .._markers import direction_fit
from .._recipe import Recipe
from ._alignment import smoothed
from ._displacement import Expectation
from ._mixture import Mixture
from ._mixture_fit import fit_mixture


@dataclass(frozen=True, eq=False)
class Namer:
    """Compares a whole query, or one batch, with the reference."""

    expected: Expectation
    recipe: Recipe
    n_neighbors: int

    def mixture(self, points: Tensor) -> tuple[Mixture, Tensor]:
        """Fit the mixture to smoothed cells, and also return their probabilities."""
        return fit_mixture(points, direction_fit(points, self.expected.centres), self.expected, self.recipe)

    def soft_labels(self, cells: Cells) -> Tensor:
        """Find the probabilities of cells that have no graph yet."""
        # The own coordinates may have been learnt without some of these types, which only the shared ones then show.
        parts = cells.points.tensor_split([cells.n_shared], 1)
        places = torch.cat([part / (part - part.mean(0)).norm().clamp(min=1e-12) for part in parts], 1)
        neighbors = nearest(places, places, min(self.n_neighbors, most_neighbors(len(cells))))
        return self.mixture(smoothed(cells, neighbors))[1]
