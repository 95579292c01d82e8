"""Read the files that the commands take."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import anndata as ad
import pandas as pd

from .._match import examples

if TYPE_CHECKING:
    from mudata import MuData

SCVERSE_SUFFIXES = (".h5ad", ".h5mu")


def read_cells(path: Path, *, split: bool) -> ad.AnnData | MuData:
    """Read .h5ad, .h5mu or Cell Ranger's output. With `split`, the last becomes a MuData of its kinds of features."""
    if not path.is_dir() and path.suffix not in (*SCVERSE_SUFFIXES, ".h5"):
        raise ValueError(f"{path} is not an .h5ad or .h5mu file, nor Cell Ranger's .h5 file or matrix folder.")
    with _naming(path):
        if path.suffix == ".h5ad":
            return ad.read_h5ad(path)
        import mudata

        if path.suffix == ".h5mu":
            return mudata.read_h5mu(path)
        if (path / "peaks.bed").is_file():
            return mudata.MuData({"atac": _read_peak_folder(path)}) if split else _read_peak_folder(path)
        if split:
            import muon

            return (muon.read_10x_mtx if path.is_dir() else muon.read_10x_h5)(path, extended=False)
        import scanpy

        return (scanpy.read_10x_mtx if path.is_dir() else scanpy.read_10x_h5)(path, gex_only=False)


def read_pairs(path: Path) -> pd.DataFrame:
    """Read a table of two columns with a header, comma-separated if it is a .csv and otherwise tab-separated."""
    with _naming(path):
        # Labels such as "1" or "NA" are names too.
        table = pd.read_csv(path, sep="," if ".csv" in path.suffixes else "\t", dtype=str, keep_default_na=False)
    if table.shape[1] != 2:
        raise ValueError(f"{path} must have two columns, but has {table.shape[1]}: {examples(table.columns)}.")
    return table


def read_cell_labels(path: Path, cells: pd.Index) -> pd.Series:
    """Find each cell's label in a table of cell names and labels. Cells that it lacks have none."""
    table = read_pairs(path)
    labels = table.set_index(table.columns[0]).iloc[:, 0]
    if not labels.index.is_unique:
        raise ValueError(f"{path} names some cells twice: {examples(labels.index[labels.index.duplicated()])}.")
    if not cells.isin(labels.index).any():
        raise ValueError(
            f"{path} names none of the reference's cells: it has {examples(labels.index, 2)}, "
            f"and the reference has {examples(cells, 2)}."
        )
    return labels.reindex(cells)


def _read_peak_folder(folder: Path) -> ad.AnnData:
    """Read the matrix folder of Cell Ranger ATAC, which scanpy and muon do not."""
    adata = ad.AnnData(ad.io.read_mtx(folder / "matrix.mtx").X.T.tocsr())
    adata.obs_names = (folder / "barcodes.tsv").read_text().split()
    peaks = pd.read_csv(folder / "peaks.bed", sep="\t", header=None, comment="#", usecols=range(3), dtype=str)
    adata.var_names = [f"{chrom}:{start}-{end}" for chrom, start, end in peaks.to_numpy()]
    return adata


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Readers meet a wrong or damaged file with errors of any type, and seldom name it.
        raise ValueError(f"Cannot read {path}: {type(error).__name__}: {error}") from error
