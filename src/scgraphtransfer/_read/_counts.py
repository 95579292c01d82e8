"""Choose the matrix of an AnnData and read its rows as counts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from anndata import AnnData
from anndata.abc import CSCDataset
from scipy.sparse import csr_array, hstack, issparse

from .._match import Integers
from ._scale import Scale, ScaledValuesError, infer_scale

SAMPLE_CELLS = 200
"""The kind of values is judged from this many cells, evenly spaced."""

_COLUMNS_PER_READ = 2000

Rows = slice | Integers
Supplier = Callable[[Rows], Any]
"""Returns stored rows, dense or sparse, as a fresh copy if sparse."""


@dataclass(frozen=True, eq=False)
class Counts:
    """A matrix of cells by features that converts only the rows asked for."""

    shape: tuple[int, int]
    _supply: Supplier
    _scale: Scale
    _source: str

    @property
    def are_counts(self) -> bool:
        """Whether row totals are sequencing depths. If not, values are only relative amounts."""
        return self._scale.are_counts

    @property
    def description(self) -> str:
        """The kind of values that are stored."""
        return self._scale.description

    @property
    def certain(self) -> bool:
        """Whether that kind was recognised, rather than guessed."""
        return self._scale.certain

    def rows(self, index: Rows) -> csr_array:
        """Return a new matrix of linear float32 values, with sorted indices and no stored zeros."""
        rows = _canonical(self._supply(index))
        _check_values(rows, self._source)
        rows.data = self._scale.undo(rows)
        return rows

    def select(self, cells: Integers) -> "Counts":
        """Keep some cells, in the given order, without reading them."""
        return replace(self, shape=(len(cells), self.shape[1]), _supply=lambda index: self._supply(cells[index]))


def read_counts(adata: AnnData, layer: str, columns: Integers, *, source: str, peaks: bool) -> Counts:
    """Wrap some columns of `X`, `raw` or a layer. `source` names the matrix in messages."""
    n_columns = adata.raw.n_vars if layer == "raw" else adata.n_vars

    def supply(index: Rows) -> Any:  # noqa: ANN401
        rows = _stored_rows(adata, layer, index)
        return rows if len(columns) == n_columns else rows[:, columns]

    sample = _canonical(supply(np.linspace(0, adata.n_obs - 1, min(SAMPLE_CELLS, adata.n_obs)).astype(int)))
    _check_values(sample, source)
    recorded = adata.uns.get("log1p", {}).get("base")
    try:
        scale = infer_scale(sample, peaks=peaks, named_counts=layer == "counts", log_base=recorded)
    except ScaledValuesError as error:
        raise ScaledValuesError(f"{source} {error}") from None
    return Counts((adata.n_obs, len(columns)), supply, scale, source)


def stored_matrix(adata: AnnData, layer: str) -> Any:  # noqa: ANN401
    """Look up `X`, `raw` or a layer; None if there is no such matrix."""
    if layer == "raw":
        return None if adata.raw is None else adata.raw.X
    return adata.X if layer == "X" else adata.layers.get(layer)


def _stored_rows(adata: AnnData, layer: str, index: Rows) -> Any:  # noqa: ANN401
    if adata.is_view and not adata.isbacked:
        # Asking a view for its matrix would copy all its rows.
        return stored_matrix(adata[index], layer)
    matrix = stored_matrix(adata, layer)
    positions = np.arange(adata.n_obs)[index]
    if issparse(matrix) or isinstance(matrix, np.ndarray):
        return matrix[positions]
    if not len(positions):
        return csr_array(matrix.shape)[:0]

    # Files are read in increasing order, and far quicker in one run.
    distinct, order = np.unique(positions, return_inverse=True)
    wanted = slice(distinct[0], distinct[-1] + 1) if distinct[-1] - distinct[0] < len(distinct) else distinct
    if isinstance(matrix, CSCDataset):  # anndata would load the whole matrix to select rows.
        starts = range(0, matrix.shape[1], _COLUMNS_PER_READ)
        return hstack([matrix[:, start : start + _COLUMNS_PER_READ][wanted] for start in starts], format="csr")[order]
    return matrix[wanted][order]


def _canonical(stored: Any) -> csr_array:  # noqa: ANN401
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
        raise ScaledValuesError(f"{source} has negative values (down to {negative.min():.3g}), as after scaling")
    found = "NaN" if np.isnan(highest) else "infinite values"
    raise ValueError(f"{source} holds {found}. Replace them, or use a matrix of counts.")
