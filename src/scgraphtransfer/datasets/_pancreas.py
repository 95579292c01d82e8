"""A small real pair of species that ships with the package."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from anndata import AnnData, read_h5ad
from scipy import sparse


class Pancreas(NamedTuple):
    """Pancreatic cells of two species."""

    human: AnnData
    mouse: AnnData


def pancreas() -> Pancreas:
    """Load real scRNA-seq of human and mouse pancreas, with no download.

    The inDrop counts and the labels are those of Baron et al. 2016 (Cell Systems 3:346, GEO GSE84133), as the package
    came (MIT licence) ships them, cut to variable genes and their orthologs. Each species has types that the other
    lacks, such as acinar cells in the human sample and B cells in the mouse one.

    Returns
    -------
    `human` (2,142 cells) and `mouse` (1,886 cells), each with counts in `X`, the authors' labels in `obs["cell_type"]`,
    and `obs["donor"]`.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    """
    return Pancreas(*map(_read, Pancreas._fields))


def _read(species: str) -> AnnData:
    adata = read_h5ad(Path(__file__).parent / "data" / f"pancreas_{species}.h5ad")
    adata.X = sparse.csr_matrix(adata.X, dtype=np.float32)
    return adata
