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
    """Read a table of two columns, comma-separated if it is a .csv and otherwise tab-separated.

    Column titles are read as a row, which matches nothing, so that a table without them loses no row.
    """
    separator, name = (",", "commas") if ".csv" in map(str.lower, path.suffixes) else ("\t", "tabs")
    advice = f" It needs two columns, separated by {name}."
    with _naming(path, advice):
        # Labels such as "1" or "NA" are names too.
        table = pd.read_csv(path, sep=separator, header=None, dtype=str, na_filter=False, skipinitialspace=True)
    table = table.map(str.strip)
    filled = table != ""
    table = table.loc[filled.any(axis=1), filled.any(axis=0)]
    if table.shape[1] != 2:
        raise ValueError(f"{path} begins with {examples(table[:1].to_numpy().ravel())}.{advice}")
    return table


def read_cell_labels(path: Path, cells: pd.Index) -> pd.Series:
    """Find each cell's label in a table of cell names and labels, in either order. Cells that it lacks have none."""
    first, second = (column for _, column in read_pairs(path).items())
    names, labels = (second, first) if cells.isin(second).sum() > cells.isin(first).sum() else (first, second)
    used = names.isin(cells)
    if not used.any():
        raise ValueError(
            f"{path} names none of the reference's cells: it has {examples(names, 3)}, "
            f"and the reference has {examples(cells, 2)}."
        )
    if (repeated := used & names.duplicated()).any():
        raise ValueError(f"{path} names some cells twice: {examples(names[repeated])}.")
    return labels[used].set_axis(names[used]).reindex(cells)


def _read_peak_folder(folder: Path) -> ad.AnnData:
    """Read the matrix folder of Cell Ranger ATAC, which scanpy and muon do not."""
    adata = ad.AnnData(ad.io.read_mtx(folder / "matrix.mtx").X.T.tocsr())
    adata.obs_names = (folder / "barcodes.tsv").read_text().split()
    peaks = pd.read_csv(folder / "peaks.bed", sep="\t", header=None, comment="#", usecols=range(3), dtype=str)
    adata.var_names = [f"{chrom}:{start}-{end}" for chrom, start, end in peaks.to_numpy()]
    return adata


@contextmanager
def _naming(path: Path, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Readers meet a wrong or damaged file with errors of any type, and seldom name it.
        cause = str(error).strip().rstrip(".")
        raise ValueError(f"Cannot read {path}: {type(error).__name__}: {cause}.{advice}") from error
