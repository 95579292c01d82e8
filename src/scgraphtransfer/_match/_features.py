"""What the columns of a matrix are: genes or peaks, and where genes lie."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Strings = NDArray[np.str_]
Integers = NDArray[np.integer[Any]]


@dataclass(frozen=True, eq=False)
class Genes:
    """The gene of each column, as the data spells it."""

    names: Strings
    """Symbols, or ids where the data has nothing else."""
    ids: Strings | None = None
    """Ensembl ids, where the data has them beside the symbols."""

    def __len__(self) -> int:
        return len(self.names)

    def take(self, indices: NDArray[Any]) -> Self:
        """Select columns."""
        return type(self)(self.names[indices], None if self.ids is None else self.ids[indices])


@dataclass(frozen=True, eq=False)
class Peaks:
    """The genomic interval of each column, 0-based and half-open."""

    chrom: Strings
    """As `normalise_chromosomes` spells them: `1`, `X`, `MT`."""
    start: Integers
    end: Integers

    def __len__(self) -> int:
        return len(self.start)

    @property
    def names(self) -> Strings:
        """Each peak as `chr1:100-200`."""
        return "chr" + self.chrom + ":" + self.start.astype(str) + "-" + self.end.astype(str)

    @property
    def ranks(self) -> Integers:
        """The place of each peak in genomic order, which does not depend on the order of the columns."""
        return np.argsort(np.lexsort([self.end, self.start, self.chrom]))

    def take(self, indices: NDArray[Any]) -> Self:
        """Select columns."""
        return type(self)(self.chrom[indices], self.start[indices], self.end[indices])


@dataclass(frozen=True, eq=False)
class Genome:
    """Where the genes of one build lie, 0-based and half-open."""

    name: str
    genes: Genes
    chrom: Strings
    """As `normalise_chromosomes` spells them: `1`, `X`, `MT`."""
    start: Integers
    end: Integers
    strand: Integers
    """+1 or -1."""
    coding: NDArray[np.bool_]
    """True for protein-coding, immunoglobulin and T-cell receptor genes, and where the type is unknown."""

    @property
    def tss(self) -> Integers:
        """The first transcribed base of each gene."""
        return np.where(self.strand > 0, self.start, self.end - 1)

    def flanked(self, upstream: int, downstream: int = 0) -> Peaks:
        """Extend each gene's body, along its own strand."""
        forward = self.strand > 0
        start = self.start - np.where(forward, upstream, downstream)
        return Peaks(self.chrom, np.maximum(start, 0), self.end + np.where(forward, downstream, upstream))


def normalise_chromosomes(names: ArrayLike) -> Strings:
    """Spell chromosomes as Ensembl does, so that `chr1` meets `1` and `chrM` meets `MT`."""
    codes, distinct = pd.factorize(pd.Series(names), use_na_sentinel=False)
    bare = [str(name).strip().upper().removeprefix("CHR") for name in distinct]
    return np.array(["MT" if name == "M" else name for name in bare], dtype=str)[codes]


def examples(values: ArrayLike, n: int = 4) -> str:
    """Quote the first few distinct values, for a message."""
    distinct = pd.unique(np.asarray(values, dtype=object))
    quoted = [repr(str(value)) for value in distinct[:n]]
    return ", ".join(quoted + ["..."] * (len(distinct) > n)) or "none"
