"""Fragment files, and which cell each of their barcodes is."""

import gzip
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from .._match import Integers, Peaks, examples, normalise_chromosomes

FRAGMENTS_PER_CHUNK = 2_000_000

_COLUMNS = {"chrom": "category", "start": np.int64, "end": np.int64, "barcode": object}
_WORD = re.compile(r"[^\W_]+")
_BASES = re.compile(r"[ACGTN]{6,}")


def read_header(path: Path) -> list[str]:
    """Return the comment lines at the top of a file."""
    with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        return list(itertools.takewhile(lambda line: line.startswith("#") or line.isspace(), file))


def read_fragments(path: Path) -> Iterator[tuple[Peaks, pd.Series]]:
    """Yield the fragments and their barcodes, a chunk at a time. The file needs no index and no order."""
    try:
        # `comment="#"` would cut barcodes such as ArchR's `sample#AAAC-1`.
        with pd.read_table(
            path,
            skiprows=len(read_header(path)),
            names=list(_COLUMNS),
            usecols=range(len(_COLUMNS)),
            dtype=_COLUMNS,
            na_filter=False,
            compression="gzip" if is_gzipped(path) else None,
            chunksize=FRAGMENTS_PER_CHUNK,
        ) as chunks:
            for chunk in chunks:
                start, end = chunk["start"].to_numpy(), chunk["end"].to_numpy()
                if (broken := (end < start) | (chunk["barcode"].to_numpy() == "")).any():
                    raise ValueError(f"found the line {' '.join(map(str, chunk[broken].iloc[0]))!r}")
                yield Peaks(normalise_chromosomes(chunk["chrom"]), start, end), chunk["barcode"]
    except (ValueError, EOFError) as error:
        raise ValueError(
            f"Cannot read {path} as fragments: {error}. After any '#' lines it needs the tab-separated columns "
            "chromosome, start, end and barcode, with no titles. A gzipped file must end in .gz."
        ) from error


def is_gzipped(path: Path) -> bool:
    return path.suffix in (".gz", ".bgz")


def match_barcodes(cells: Sequence[str], barcodes: Sequence[str], path: Path) -> Integers:
    """Find the position in `barcodes` of each cell, or -1.

    A cell's name may be its barcode, or its barcode with a prefix or a suffix. If that fails for most cells, as when
    `-1` was dropped or renumbered, names and barcodes are compared by their bases alone.
    """
    position = {barcode: i for i, barcode in enumerate(barcodes)}
    found = np.array([next((position[part] for part in _parts(cell) if part in position), -1) for cell in cells])
    if (found < 0).mean() > 0.5:
        by_bases = _match_bases(cells, barcodes, path)
        found = by_bases if (by_bases >= 0).sum() > 2 * (found >= 0).sum() else found
    if (found < 0).all():
        raise ValueError(
            f"No barcode of {path} matches a cell. The file has {examples(barcodes)} and the cells are "
            f"{examples(cells)}. If a column of `.obs` holds the barcodes, pass `barcode_key`."
        )
    shared = pd.Index(found).duplicated(keep=False) & (found >= 0)
    if shared.any():
        first = found[shared][0]
        raise ValueError(
            f"Several cells ({examples(np.asarray(cells)[found == first])}) match the barcode {barcodes[first]!r} of "
            f"{path}. If they are of different samples, pass `fragments={{sample: path}}` and `batch_key`."
        )
    return found


def _parts(name: str) -> Iterator[str]:
    """Yield a name, then each run of its words, longest first."""
    yield name
    spans = itertools.combinations_with_replacement([word.span() for word in _WORD.finditer(name)], 2)
    yield from sorted((name[first[0] : last[1]] for first, last in spans), key=len, reverse=True)


def _match_bases(cells: Sequence[str], barcodes: Sequence[str], path: Path) -> Integers:
    wanted, offered = (pd.Index(["".join(_BASES.findall(name)) for name in names]) for names in (cells, barcodes))
    candidates = np.flatnonzero(offered.isin(wanted) & (offered != ""))
    offered = offered[candidates]
    if offered.has_duplicates:
        alike = np.asarray(barcodes)[candidates[offered == offered[offered.duplicated()][0]]]
        raise ValueError(
            f"The cells ({examples(cells)}) are not named as in {path}, and bases alone cannot tell its barcodes "
            f"{examples(alike)} apart. Pass `barcode_key`, a column of `.obs` with the barcodes as in the file."
        )
    return np.append(candidates, -1)[offered.get_indexer(wanted)]
