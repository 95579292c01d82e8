"""The mean and the variance of each feature in each type."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from torch import Tensor

from .._linalg import one_hot
from .._match import Integers

Floats = NDArray[np.float32]

SMALL_TYPE = 20
"""A type of this many cells counts half as much as a large one, as its means are less certain."""

BATCH_RIDGE = 10.0
"""A batch's effect is shrunk as if this many more of its cells had none. A type gets what both could explain."""


@dataclass(frozen=True, eq=False)
class Moments:
    """Types by features of means, and each feature's variance within types."""

    sizes: Floats
    means: Floats
    variances: Floats
    """Averaged over types by their `weights`."""

    @classmethod
    def of(cls, values: csr_array, labels: Integers, n_types: int, batches: Integers | None = None) -> Self:
        """Summarise labelled cells. With `batches`, the means are those of an average batch."""
        sizes = np.bincount(labels, minlength=n_types).astype(np.float32)
        counts = np.maximum(sizes, 1)[:, None]
        sums, squares = _group_sums(values, labels, n_types, powers=(1, 2))
        means = sums / counts
        variances = type_weights(sizes) @ (squares / counts - means**2).clip(min=0)
        if batches is not None:
            [batch_sums] = _group_sums(values, batches, batches.max() + 1, powers=(1,))
            overlap = coo_array((np.ones(len(labels), np.float32), (labels, batches)), (n_types, len(batch_sums)))
            means = (means - overlap.toarray() @ _batch_effects(overlap.toarray(), sums, batch_sums) / counts).clip(
                min=0
            )
        return cls(sizes, means.astype(np.float32, copy=False), variances)

    @property
    def weights(self) -> Floats:
        """How much each type counts in an average over types."""
        return type_weights(self.sizes)

    @property
    def centre(self) -> Floats:
        """The mean of each feature over types."""
        return self.weights @ self.means

    def take(self, features: Integers) -> Self:
        """Select features."""
        return type(self)(self.sizes, self.means[:, features], self.variances[features])


def without_batches(points: Tensor, memberships: Tensor, batches: Integers | None) -> Tensor:
    """Take from each cell the effect of its batch, given its type or the probability of each."""
    if batches is None:
        return points
    in_batch = one_hot(torch.as_tensor(batches, device=points.device), batches.max() + 1)
    sums = memberships.T @ in_batch, memberships.T @ points, in_batch.T @ points
    return points - in_batch @ torch.as_tensor(_batch_effects(*(part.cpu().numpy() for part in sums))).to(points)


def _batch_effects(overlap: Floats, type_sums: Floats, batch_sums: Floats) -> Floats:
    """Fit values as a type's mean plus a batch's effect, given the cells of each type in each batch."""
    spread = overlap / np.maximum(overlap.sum(1, keepdims=True), 1)
    normal = np.diag(overlap.sum(0) + BATCH_RIDGE) - overlap.T @ spread
    return np.linalg.solve(normal, batch_sums - spread.T @ type_sums).astype(np.float32)


def type_weights[Array: (Floats, Tensor)](sizes: Array) -> Array:
    """Weigh types for an average over them. Large types count alike, whatever their size."""
    weights = sizes / (sizes + SMALL_TYPE)
    return weights / weights.sum()


def _group_sums(values: csr_array, groups: Integers, n_groups: int, powers: tuple[int, ...]) -> list[Floats]:
    # Making a matrix dense sums the entries that share a place, in one quick pass.
    places = np.repeat(groups.astype(values.indices.dtype), np.diff(values.indptr)), values.indices
    return [coo_array((values.data**power, places), (n_groups, values.shape[1])).toarray() for power in powers]
