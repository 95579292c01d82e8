"""Fetch rows of a matrix from wherever an AnnData keeps it: in memory, in a file or in a Dask array."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import h5py
import numpy as np
from anndata import AnnData
from anndata.abc import CSCDataset, CSRDataset
from anndata.io import sparse_dataset
from scipy.sparse import csr_array, hstack, issparse, vstack

from .._match import Integers

if TYPE_CHECKING:
    from dask.delayed import Delayed

type Stored = Any
"""Any dense or sparse matrix that an AnnData can hold, in memory or on disk."""

Send = Callable[[object], Any]
"""Puts a value on a Dask worker, and returns what stands for it in a task."""

_ROWS_PER_READ = 8192
_DENSE_VALUES_PER_READ = 2**24
_COLUMNS_PER_READ = 2000

_LONGEST_GAP = 8
"""Rows of a file that are on average this close are read in one run, with those between them."""


class Matrix(ABC):
    """A source of rows."""

    in_memory: ClassVar[bool] = False

    @abstractmethod
    def read(self, cells: Integers) -> Stored:
        """Return a copy of the rows at some positions, dense or sparse."""

    def read_on_worker(self, cells: Integers, send: Send) -> Delayed:
        """Return the same as a Dask task. Rows that no worker can reach are read here and sent."""
        return send(self.read(cells))


def has_matrix(adata: AnnData, layer: str) -> bool:
    """Tell whether `X`, `raw` or a layer is there, without making a view copy it."""
    if layer == "X":
        return adata.isbacked or (adata[:1] if adata.is_view else adata).X is not None
    return adata.raw is not None if layer == "raw" else layer in adata.layers


def open_matrix(adata: AnnData, layer: str) -> Matrix:
    """Wrap `X`, `raw` or a layer."""
    if adata.is_view and _can_slice_again(adata) and not _is_dask(_stored(adata[:1], layer)):
        return (_BackedView if adata.isbacked else _View)(adata, layer)
    stored = _stored(adata, layer)
    if issparse(stored) or isinstance(stored, np.ndarray):
        return InMemory(stored)
    return _DaskArray(stored) if _is_dask(stored) else _File(stored)


def as_csr(stored: Stored) -> csr_array:
    """Convert rows in memory, without a copy if they are CSR already."""
    return csr_array(stored if issparse(stored) else np.asarray(stored, dtype=np.float32))


def _stored(adata: AnnData, layer: str) -> Stored:
    return adata.X if layer == "X" else adata.raw.X if layer == "raw" else adata.layers[layer]


def _is_dask(stored: Stored) -> bool:
    return "dask.array" in sys.modules and isinstance(stored, sys.modules["dask.array"].Array)


def _can_slice_again(view: AnnData) -> bool:
    """Tell whether part of a view can be read. If not, anndata offers only to load all of the view."""
    if not view.isbacked:
        return True
    if "X" not in view.file:
        return False
    # To select columns, or rows of CSC, anndata would load the whole file for every chunk.
    whole = _open(view.file["X"])
    return view.n_vars == whole.shape[1] and not isinstance(whole, CSCDataset)


def _open(element: Stored) -> Stored:
    return element if hasattr(element, "shape") else sparse_dataset(element)


@dataclass(frozen=True, eq=False)
class InMemory(Matrix):
    """A numpy array or a scipy sparse matrix."""

    stored: Stored
    in_memory: ClassVar[bool] = True

    def read(self, cells: Integers) -> Stored:
        """Return a copy of the rows at some positions."""
        return _take(self.stored, cells)


def _take(stored: Stored, cells: Integers) -> Stored:
    """Copy rows in memory, those of CSR straight into single precision and the narrowest indices."""
    if not (issparse(stored) and stored.format == "csr" and len(cells)):
        return stored[cells]
    # scipy would convert all the indices at each call if `indptr` is wider than they are, as it is in many files.
    starts, ends = stored.indptr[:-1][cells], stored.indptr[1:][cells]
    apart = starts[1:] != ends[:-1]
    runs = [*map(slice, starts[np.r_[True, apart]].tolist(), ends[np.r_[apart, True]].tolist(), strict=True)]
    indptr = np.r_[0, np.cumsum(ends - starts, dtype=np.int64)]
    index_type = np.int32 if max(indptr[-1], stored.shape[1]) <= np.iinfo(np.int32).max else np.int64
    data = np.concatenate([stored.data[run] for run in runs], dtype=np.float32)
    indices = np.concatenate([stored.indices[run] for run in runs], dtype=index_type)
    return csr_array((data, indices, indptr.astype(index_type)), shape=(len(cells), stored.shape[1]))


@dataclass(frozen=True, eq=False)
class _View(Matrix):
    """A view, which would copy all its rows if it were asked for its matrix."""

    view: AnnData
    layer: str
    in_memory: ClassVar[bool] = True

    def read(self, cells: Integers) -> Stored:
        return _stored(self.view[cells], self.layer)


class _BackedView(_View):
    in_memory: ClassVar[bool] = False


@dataclass(frozen=True, eq=False)
class _File(Matrix):
    """An HDF5 or Zarr array, or anndata's sparse dataset on either."""

    stored: Stored

    def read(self, cells: Integers) -> csr_array:
        if not len(cells):
            return csr_array((0, self.stored.shape[1]))
        distinct, order = np.unique(cells, return_inverse=True)
        if isinstance(self.stored, CSCDataset):  # anndata would load the whole matrix to select rows.
            starts = range(0, self.stored.shape[1], _COLUMNS_PER_READ)
            return hstack([as_csr(self.stored[:, i : i + _COLUMNS_PER_READ][cells]) for i in starts], format="csr")
        is_sparse = isinstance(self.stored, CSRDataset)
        size = _ROWS_PER_READ if is_sparse else max(_DENSE_VALUES_PER_READ // self.stored.shape[1], 1)
        windows = np.split(distinct, np.flatnonzero(np.diff((distinct - distinct[0]) // size)) + 1)
        return _stack([[self._read_window(window)] for window in windows], order)

    def _read_window(self, cells: Integers) -> csr_array:
        first, end = int(cells[0]), int(cells[-1]) + 1
        if end - first > _LONGEST_GAP * len(cells):
            return as_csr(self.stored[cells])
        return _select(self.stored[first:end], cells - first)

    def read_on_worker(self, cells: Integers, send: Send) -> Delayed:
        from dask import delayed

        element = getattr(self.stored, "group", self.stored)
        if not isinstance(element, h5py.HLObject):
            return delayed(partial(_read_element, element))(cells)
        # An open HDF5 file cannot be sent, and one that is open for writing is locked against other processes.
        path = Path(element.file.filename).resolve()
        if element.file.mode == "r" and path.is_file():
            return delayed(_read_hdf5)(path, element.name, cells)
        return super().read_on_worker(cells, send)


def _read_element(element: Stored, cells: Integers) -> csr_array:
    return _File(_open(element)).read(cells)


def _read_hdf5(path: Path, name: str, cells: Integers) -> csr_array:
    with h5py.File(path, "r") as file:
        return _read_element(file[name], cells)


@dataclass(frozen=True, eq=False)
class _DaskArray(Matrix):
    """An array of dense or sparse blocks. Each is cut down to the wanted rows as soon as it is computed."""

    stored: Stored

    @cached_property
    def _blocks(self) -> Any:  # noqa: ANN401
        return self.stored.to_delayed()

    def read(self, cells: Integers) -> csr_array:
        return self._task(cells).compute() if len(cells) else csr_array((0, self.stored.shape[1]))

    def read_on_worker(self, cells: Integers, send: Send) -> Delayed:
        return self._task(cells)

    def _task(self, cells: Integers) -> Delayed:
        from dask import delayed

        distinct, order = np.unique(cells, return_inverse=True)
        starts = np.cumsum([0, *self.stored.chunks[0]])
        by_block = np.split(distinct, np.searchsorted(distinct, starts[1:-1]))
        parts = [
            [delayed(_select)(block, rows - start) for block in blocks]
            for blocks, start, rows in zip(self._blocks, starts[:-1], by_block, strict=True)
            if len(rows)
        ]
        return delayed(_stack)(parts, order)


def _select(block: Stored, rows: Integers) -> csr_array:
    return as_csr(_take(block.tocsr() if issparse(block) else block, rows))


def _stack(grid: list[list[csr_array]], order: Integers) -> csr_array:
    """Join a grid of blocks, and put the rows in the given order."""
    bands = [hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0] for blocks in grid]
    rows = vstack(bands, format="csr") if len(bands) > 1 else bands[0]
    return rows if (np.diff(order) > 0).all() else rows[order]
