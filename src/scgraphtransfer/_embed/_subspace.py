"""The few directions of gene expression in which types differ and cells vary."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._linalg import one_hot, orthonormal_outside, row_sums, with_values
from .._match import Integers
from .._runtime import Runtime
from ._components import within_group_axes
from ._moments import Moments

VARIANCE_FLOOR = 0.3
"""Genes are scaled by their variance within types plus this share of its mean, which keeps rare genes in bounds."""

AXIS_CELLS = 3000
"""Principal axes are found from this many cells of each side."""

CELLS_PER_AXIS = 30
"""A small query gets one axis for this many cells. Further axes would each follow the noise of a few cells."""


@dataclass(frozen=True, eq=False)
class Subspace:
    """Loadings, as genes by dimensions, and where they put the reference's cells."""

    loadings: Tensor
    reference: Tensor

    @classmethod
    def fit(
        cls,
        reference: csr_array,
        labels: Integers,
        moments: Moments,
        query: csr_array | None,
        n_components: int,
        runtime: Runtime,
    ) -> Self:
        """Span the principal axes within the reference's types and of the query, and the means of the types."""
        variances = moments.variances + VARIANCE_FLOOR * moments.variances.mean()
        weights = (variances**-0.5).astype(np.float32)

        def scaled(values: csr_array) -> csr_array:
            return with_values(values, values.data * weights[values.indices])

        def axes(values: csr_array, groups: Integers, n_axes: int) -> Tensor:
            cells = runtime.draw(len(groups), AXIS_CELLS)
            return within_group_axes(
                runtime.sparse(scaled(values[cells])), runtime.index(groups[cells]), n_axes, runtime
            )

        basis = axes(reference, labels, n_components)
        if query is not None and (n_axes := min(n_components, query.shape[0] // CELLS_PER_AXIS)):
            own = axes(query, np.zeros(query.shape[0], int), n_axes)
            basis = torch.cat([basis, orthonormal_outside(own, basis)], 1)
        centre = runtime.tensor(moments.centre * weights)
        contrasts = runtime.tensor(moments.means * weights) - centre
        n_principal = basis.shape[1]
        basis = torch.cat([basis, orthonormal_outside(contrasts.T, basis)], 1)

        reference = scaled(reference)
        scores = runtime.sparse(reference) @ torch.cat([basis, centre[:, None]], 1)
        points, squares = scores[:, :-1], runtime.tensor(row_sums(with_values(reference, reference.data**2)))
        squares += centre.square().sum() - 2 * scores[:, -1]
        centred = points - centre @ basis
        squares -= centred[:, :n_principal].square().sum(1)
        points[:, n_principal:] -= _own_part(
            centred[:, n_principal:], squares, contrasts @ basis[:, n_principal:], runtime.index(labels)
        )
        return cls(runtime.tensor(weights)[:, None] * basis, points)


def _own_part(points: Tensor, squares: Tensor, means: Tensor, labels: Tensor) -> Tensor:
    """Find how far each cell lies toward its type only because it helped to make that type's mean.

    With thousands of genes and a few cells in a type, that is most of the way. Query cells have no such help.
    `squares` are the cells' squared lengths over all the genes that `points` and `means` were projected from.
    """
    sizes = one_hot(labels, len(means)).sum(0)[labels]
    along_mean = (points * means[labels]).sum(1)
    excess = torch.where(sizes > 1, (squares - along_mean) / (sizes - 1).clamp(min=1), along_mean)
    return excess[:, None] * torch.linalg.pinv(means).T[labels]
