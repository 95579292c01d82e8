"""How far a sample lies from the cells that a model was fitted on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from .._embed import Cells
from .._linalg import group_means
from .._match import Integers
from .._runtime import Runtime
from ._mixture import RIDGE, Mixture

N_ROUNDS = 8

FIRST_RIDGE = 3.0
"""The ridge of the first half of the rounds, which must not rely on fine directions while the sample is far off."""

SAMPLE_CELLS = 2000
"""A sample's shift is estimated from this many of its cells..."""

MAX_CELLS = 40_000
"""...and the shifts of many samples from this many in all."""


@dataclass(frozen=True, eq=False)
class ShiftEstimator:
    """Measures each cell against its own type, so that a sample of another composition is not shifted for that."""

    rough: Mixture
    mixture: Mixture
    baseline: Tensor
    """What the estimate gives for the fitted cells themselves, which count as not shifted."""

    @classmethod
    def fit(cls, points: Tensor, memberships: Tensor, sample: Cells | None) -> Self:
        """Describe the types by `points`, and take `sample` as the sample that needs no shift."""
        rough, mixture = (Mixture.of(points, memberships, ridge) for ridge in (FIRST_RIDGE, RIDGE))
        absent = memberships.sum(0) < 1
        rough, mixture = (
            replace(m, log_shares=torch.zeros_like(m.log_shares).masked_fill(absent, -torch.inf))
            for m in (rough, mixture)
        )
        estimator = cls(rough, mixture, points.new_zeros(points.shape[1]))
        return (
            estimator
            if sample is None
            else replace(estimator, baseline=estimator._offset(sample.points[sample.depth > 0]))
        )

    def __call__(self, cells: Cells, batches: Integers, n_batches: int) -> Tensor:
        """Estimate the shift of each batch."""
        points, batches = cells.points[cells.depth > 0], batches[(cells.depth > 0).cpu().numpy()]
        shifts = points.new_zeros(n_batches, points.shape[1])
        for batch in np.unique(batches):
            sample = points[batches == batch]
            shift = self._offset(sample) - self.baseline
            # A shift no larger than the sampling error of so few cells is left alone (James and Stein's estimator).
            signal = len(sample) * (shift @ self.mixture.whitening).square().sum()
            shifts[batch] = shift * (1 - 2 * len(shift) / signal.clamp(min=1e-12)).clamp(min=0)
        return shifts

    def _offset(self, points: Tensor) -> Tensor:
        shift = torch.zeros_like(self.baseline)
        for step in range(N_ROUNDS):
            mixture = self.rough if step < N_ROUNDS // 2 else self.mixture
            residuals = points - mixture.probabilities(points - shift) @ mixture.centres
            # Cells of a type that the model never saw are far from every centre, and must not pull the sample along.
            distances = ((residuals - shift) @ mixture.whitening).square().sum(1, keepdim=True).clamp(min=1e-12)
            shift = group_means(residuals, (distances.median() / distances).clamp(max=1).square())[0]
        return shift


def shift_cells(n_cells: int, batches: Integers | None, runtime: Runtime) -> tuple[Integers, Integers]:
    """Choose the cells from which shifts are estimated. Also return the batch of every cell."""
    batches = np.zeros(n_cells, dtype=int) if batches is None else batches
    return runtime.thin(batches, min(SAMPLE_CELLS * (batches.max() + 1), MAX_CELLS)), batches
