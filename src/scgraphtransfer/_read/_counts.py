"""Choose the matrix of an AnnData and read its rows as counts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData
from scipy.sparse import csr_array, vstack

from .._digest import digest
from .._match import Integers
from ._matrices import InMemory, Matrix, Send, Stored, as_csr, has_matrix, open_matrix
from ._scale import Scale, UnusableValuesError, infer_scale

if TYPE_CHECKING:
    from dask.delayed import Delayed

__all__ = ["Counts", "has_matrix", "read_counts"]

SAMPLE_CELLS = 200
"""The kind of values is judged from this many cells, evenly spaced."""

_CELLS_PER_CHUNK = 2000


@dataclass(frozen=True, eq=False)
class Counts:
    """A matrix of cells by features that converts only the rows asked for."""

    shape: tuple[int, int]
    scale: Scale
    values_per_cell: float
    """How many values a typical row takes in memory, as it is read."""
    fingerprint: str
    """A digest of the names of all cells and the values of `SAMPLE_CELLS`, wherever and however they are stored."""
    _source: str
    _matrix: Matrix
    _columns: Integers | slice | None
    """The columns of the matrix that are used, if not all."""
    _cells: Integers | None = None
    """The same for its rows."""

    @property
    def are_counts(self) -> bool:
        """Whether row totals are sequencing depths. If not, values are only relative amounts."""
        return self.scale.are_counts

    @property
    def in_memory(self) -> bool:
        """Whether all rows are in memory already."""
        return self._matrix.in_memory

    def rows(self, index: slice | Integers) -> csr_array:
        """Return a new matrix of linear float32 values, with sorted indices and no stored zeros."""
        cells = np.arange(*index.indices(self.shape[0])) if isinstance(index, slice) else index
        return self._convert(self._matrix.read(self._in_matrix(cells)))

    def rows_on_worker(self, cells: Integers, send: Send) -> Delayed:
        """Return the same as a Dask task."""
        from dask import delayed

        stored = self._matrix.read_on_worker(self._in_matrix(cells), send)
        convert = self.without_cells()._convert
        # Converting works in place, and a task must leave its input fit for another try.
        return delayed(lambda rows: convert(rows.copy()))(stored)

    def times(self, matrix: csr_array) -> csr_array:
        """Multiply by a sparse matrix with one row for each feature, a chunk of cells at a time."""
        starts = range(0, self.shape[0], _CELLS_PER_CHUNK)
        product = vstack([self.rows(slice(i, i + _CELLS_PER_CHUNK)) @ matrix for i in starts], format="csr")
        product.sort_indices()
        return product

    def select(self, cells: Integers) -> Counts:
        """Keep some cells, in the given order, without reading them."""
        return replace(self, shape=(len(cells), self.shape[1]), _cells=self._in_matrix(cells))

    def without_cells(self) -> Counts:
        """Drop the data, so that the rest can be sent to another process."""
        shape = (0, self.shape[1])
        return replace(self, shape=shape, _matrix=InMemory(csr_array(shape)), _cells=None)

    def _in_matrix(self, cells: Integers) -> Integers:
        return cells if self._cells is None else self._cells[cells]

    def _convert(self, stored: Stored) -> csr_array:
        rows = _canonical(stored, self._columns, self._source)
        if self.scale.largest_value < np.inf and (largest := rows.data.max(initial=0)) > self.scale.largest_value:
            raise ValueError(
                f"{self._source} is log-normalised in most cells, but holds values up to {largest:g} in others. "
                "Use a matrix of counts."
            )
        rows.data = self.scale.undo(rows)
        return rows


def read_counts(adata: AnnData, layer: str, columns: Integers, *, source: str, peaks: bool) -> Counts:
    """Wrap some columns of `X`, `raw` or a layer. `source` names the matrix in messages."""
    matrix = open_matrix(adata, layer)
    stored = matrix.read(np.linspace(0, adata.n_obs - 1, min(SAMPLE_CELLS, adata.n_obs)).astype(int))
    values_per_cell = max(stored.size / stored.shape[0], 1)
    used: Integers | slice | None = None
    if len(columns) < stored.shape[1]:
        used = slice(columns[0], columns[-1] + 1) if (np.diff(columns) == 1).all() else columns

    sample = _canonical(stored, used, source)
    recorded = adata.uns.get("log1p")
    log_base = (recorded.get("base") or np.e) if isinstance(recorded, Mapping) else None
    try:
        scale = infer_scale(sample, peaks=peaks, named_counts=layer == "counts", log_base=log_base)
    except UnusableValuesError as error:
        raise UnusableValuesError(f"{source} {error}") from None
    fingerprint = digest(adata.obs_names, sample.indptr, sample.indices, sample.data, scale)
    return Counts((adata.n_obs, len(columns)), scale, values_per_cell, fingerprint, source, matrix, used)


def _canonical(stored: Stored, columns: Integers | slice | None, source: str) -> csr_array:
    """Tidy and check rows, in place where that is possible."""
    rows = as_csr(stored if columns is None else stored[:, columns])
    rows.data = rows.data.astype(np.float32, copy=False)
    rows.sum_duplicates()
    lowest, highest = rows.data.min(initial=1), rows.data.max(initial=0)
    if lowest >= 0 and np.isfinite(highest):
        if lowest == 0:
            rows.eliminate_zeros()
        return rows
    # Scaling also leaves NaN in genes that do not vary, so negative values are the more telling.
    negative = rows.data[np.isfinite(rows.data) & (rows.data < 0)]
    if len(negative):
        raise UnusableValuesError(f"{source} has negative values (down to {negative.min():.3g}), as after scaling")
    found = "NaN" if np.isnan(highest) else "infinite values"
    raise ValueError(f"{source} holds {found}. Replace them, or use a matrix of counts.")
