"""Put the reference's cells where the query's cells of the same type are."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from .._align import Mixture, within_covariance
from .._embed import without_batches
from .._linalg import group_means, one_hot
from .._match import Integers


@dataclass(frozen=True, eq=False)
class Placement:
    """Moves each type to its centre in the query and gives it the query's spread, keeping its inner structure."""

    types: Mixture
    """The reference's own types."""
    centres: Tensor
    factor: Tensor
    batch_effects: Tensor | None

    @classmethod
    def fit(cls, points: Tensor, labels: Tensor, batches: Integers | None, centres: Tensor, variance: Tensor) -> Self:
        """Match a sample of the reference to the `centres` and the total `variance` within types of the query."""
        members = one_hot(labels, len(centres))
        corrected = without_batches(points, members, batches)
        types = Mixture.of(corrected, members)
        factor = (variance / within_covariance(corrected, members, types.centres).trace().clamp(min=1e-20)).sqrt()
        if batches is None:
            return cls(types, centres, factor, None)
        in_batch = one_hot(torch.as_tensor(batches, device=points.device), batches.max() + 2)
        return cls(types, centres, factor, group_means(points - corrected, in_batch))

    def partly(self, share: float, shares: Tensor) -> Self:
        """Move the types only by their mean shift, at these `shares`, and by a `share` of the rest."""
        together = self.types.centres + shares @ (self.centres - self.types.centres)
        return replace(self, centres=together.lerp(self.centres, share), factor=1 + share * (self.factor - 1))

    def __call__(self, points: Tensor, labels: Tensor, batches: Integers | None) -> Tensor:
        """Place cells. One without a label moves with the type that it is most like."""
        if self.batch_effects is not None and batches is not None:
            # A batch that the sample lacks gets the last row, which is empty.
            points = points - self.batch_effects[batches.clip(max=len(self.batch_effects) - 1)]
        labels = torch.where(labels < 0, self.types.probabilities(points).argmax(1), labels)
        return self.centres[labels] + self.factor * (points - self.types.centres[labels])
