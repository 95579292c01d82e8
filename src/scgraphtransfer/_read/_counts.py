"""Choose the matrix of an AnnData and read its rows as counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from anndata import AnnData
from anndata.abc import CSCDataset
from scipy.sparse import csr_array, hstack, issparse, vstack

from .._match import Integers
from ._scale import Scale, UnusableValuesError, infer_scale

SAMPLE_CELLS = 200
"""The kind of values is judged from this many cells, evenly spaced."""

_CELLS_PER_CHUNK = 2000
_COLUMNS_PER_READ = 2000

Stored: TypeAlias = Any
"""Any dense or sparse matrix that an AnnData can hold, in memory or on disk."""

Supplier = Callable[[Integers], Stored]
"""Returns a copy of the stored rows at some positions, dense or sparse."""


@dataclass(frozen=True, eq=False)
class Counts:
    """A matrix of cells by features that converts only the rows asked for."""

    shape: tuple[int, int]
    _supply: Supplier
    scale: Scale
    _source: str
    values_per_cell: float
    """How many values a typical row takes in memory, as it is stored."""
    in_memory: bool

    @property
    def are_counts(self) -> bool:
        """Whether row totals are sequencing depths. If not, values are only relative amounts."""
        return self.scale.are_counts

    def rows(self, index: slice | Integers) -> csr_array:
        """Return a new matrix of linear float32 values, with sorted indices and no stored zeros."""
        rows = _canonical(self._supply(np.arange(self.shape[0])[index]))
        _check_values(rows, self._source)
        if rows.data.max(initial=0) > self.scale.largest_value:
            raise ValueError(
                f"{self._source} is log-normalised in most cells, but holds values up to {rows.data.max():g} in "
                "others. Use a matrix of counts."
            )
        rows.data = self.scale.undo(rows)
        return rows

    def times(self, matrix: csr_array) -> csr_array:
        """Multiply by a sparse matrix with one row for each feature, a chunk of cells at a time."""
        starts = range(0, self.shape[0], _CELLS_PER_CHUNK)
        product = vstack([self.rows(slice(i, i + _CELLS_PER_CHUNK)) @ matrix for i in starts], format="csr")
        product.sort_indices()
        return product

    def select(self, cells: Integers) -> "Counts":
        """Keep some cells, in the given order, without reading them."""
        return replace(self, shape=(len(cells), self.shape[1]), _supply=lambda index: self._supply(cells[index]))


def read_counts(adata: AnnData, layer: str, columns: Integers, *, source: str, peaks: bool) -> Counts:
    """Wrap some columns of `X`, `raw` or a layer. `source` names the matrix in messages."""
    supply = _supplier(adata, layer)
    in_memory = getattr(supply, "func", None) is not _rows_on_disk
    if len(columns) < (adata.raw if layer == "raw" else adata).n_vars:
        supply = partial(_some_columns, supply, columns)

    stored = supply(np.linspace(0, adata.n_obs - 1, min(SAMPLE_CELLS, adata.n_obs)).astype(int))
    values_per_cell = max(stored.size / stored.shape[0], 1)
    sample = _canonical(stored)
    _check_values(sample, source)
    recorded = adata.uns.get("log1p")
    log_base = (recorded.get("base") or np.e) if isinstance(recorded, Mapping) else None
    try:
        scale = infer_scale(sample, peaks=peaks, named_counts=layer == "counts", log_base=log_base)
    except UnusableValuesError as error:
        raise UnusableValuesError(f"{source} {error}") from None
    return Counts((adata.n_obs, len(columns)), supply, scale, source, values_per_cell, in_memory)


def has_matrix(adata: AnnData, layer: str) -> bool:
    """Tell whether `X`, `raw` or a layer is there, without making a view copy it."""
    if layer == "X":
        return adata.isbacked or (adata[:1] if adata.is_view else adata).X is not None
    return adata.raw is not None if layer == "raw" else layer in adata.layers


def _matrix(adata: AnnData, layer: str) -> Stored:
    return adata.X if layer == "X" else adata.raw.X if layer == "raw" else adata.layers[layer]


def _supplier(adata: AnnData, layer: str) -> Supplier:
    if adata.is_view and not adata.isbacked:
        # Asking the view itself for its matrix would copy all its rows.
        return lambda cells: _matrix(adata[cells], layer)
    matrix = _matrix(adata, layer)
    if issparse(matrix) or isinstance(matrix, np.ndarray):
        return lambda cells: matrix[cells]
    return partial(_rows_on_disk, matrix)


def _some_columns(supply: Supplier, columns: Integers, cells: Integers) -> Stored:
    return supply(cells)[:, columns]


def _rows_on_disk(matrix: Stored, cells: Integers) -> Stored:
    if not len(cells):
        return np.empty((0, matrix.shape[1]))
    # Files are read in increasing order, and far quicker in one run.
    distinct, order = np.unique(cells, return_inverse=True)
    wanted = slice(int(distinct[0]), int(distinct[-1]) + 1) if np.ptp(distinct) < len(distinct) else distinct
    if isinstance(matrix, CSCDataset):  # anndata would load the whole matrix to select rows.
        starts = range(0, matrix.shape[1], _COLUMNS_PER_READ)
        return hstack([matrix[:, start : start + _COLUMNS_PER_READ][wanted] for start in starts], format="csr")[order]
    return matrix[wanted][order]


def _canonical(stored: Stored) -> csr_array:
    rows = csr_array(stored if issparse(stored) else np.asarray(stored, dtype=np.float32))
    rows.data = rows.data.astype(np.float32, copy=False)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _check_values(rows: csr_array, source: str) -> None:
    lowest, highest = rows.data.min(initial=0), rows.data.max(initial=0)
    if lowest == 0 and np.isfinite(highest):
        return
    # Scaling also leaves NaN in genes that do not vary, so negative values are the more telling.
    negative = rows.data[np.isfinite(rows.data) & (rows.data < 0)]
    if len(negative):
        raise UnusableValuesError(f"{source} has negative values (down to {negative.min():.3g}), as after scaling")
    found = "NaN" if np.isnan(highest) else "infinite values"
    raise ValueError(f"{source} holds {found}. Replace them, or use a matrix of counts.")
