"""Plant motifs and copy-number gains in data, so that what a method should find is known."""

from collections.abc import Mapping
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

PEAK_WIDTH = 500
MEAN_GC, GC_SPREAD = 0.5, 0.08

GAINED_ARMS = {"1": 125_000_000, "3": 94_000_000, "8": 47_000_000}
"""The long arms of three human chromosomes, by about where each begins."""

GAIN = 1.5
"""Three copies for two."""


def on_one_chromosome(query: ad.AnnData) -> ad.AnnData:
    """Copy a query with its peaks laid end to end, so that a small FASTA file can hold them."""
    moved = query.copy()
    moved.var = pd.DataFrame(index=[f"chr1:{i * PEAK_WIDTH}-{(i + 1) * PEAK_WIDTH}" for i in range(query.n_vars)])
    return moved


def write_genome(
    path: Path,
    peaks: pd.Index,
    markers: pd.DataFrame,
    planted: Mapping[str, NDArray[np.float64]],
    *,
    share: float,
    rng: np.random.Generator,
) -> None:
    """Write random DNA for peaks on one chromosome, with sites of a motif in a `share` of its label's markers.

    The markers of a label are richer or poorer in GC than other peaks, by up to one standard deviation, which a test
    with an unmatched background would take for motifs. `planted` has counts, as A, C, G and T by positions.
    """
    rows = {label: peaks.get_indexer(table["peak"]) for label, table in markers.groupby("label", observed=True)}
    gc = rng.normal(MEAN_GC, GC_SPREAD, len(peaks))
    for shift, chosen in zip(np.linspace(-GC_SPREAD, GC_SPREAD, len(rows)), rows.values(), strict=True):
        gc[chosen] = rng.normal(MEAN_GC + shift, GC_SPREAD, len(chosen))
    shape = len(peaks), PEAK_WIDTH
    bases = np.where(rng.random(shape) < gc[:, None], rng.choice([1, 2], shape), rng.choice([0, 3], shape))
    for label, counts in planted.items():
        for peak in rng.choice(rows[label], round(share * len(rows[label])), replace=False):
            site = rng.multinomial(1, (counts / counts.sum(0)).T).argmax(1)
            start = rng.integers(PEAK_WIDTH - len(site))
            bases[peak, start : start + len(site)] = site if rng.random() < 0.5 else 3 - site[::-1]
    lines = np.frombuffer(b"ACGT\n", np.uint8)[np.column_stack([bases, np.full(len(peaks), 4)])]
    path.write_bytes(b">chr1\n" + lines.tobytes())


def in_gained_arm(chrom: pd.Series, position: pd.Series) -> NDArray[np.bool_]:
    """Tell which positions lie in `GAINED_ARMS`."""
    return (position >= chrom.astype(str).str.removeprefix("chr").map(GAINED_ARMS)).to_numpy()


def with_gains(query: ad.AnnData, clone: NDArray[np.bool_], rng: np.random.Generator) -> ad.AnnData:
    """Copy a query, dropping reads at random from everywhere but the clone's gained arms."""
    loci = query.var_names.str.extract(r"^([^-:_]+)[-:_](\d+)")
    gained = in_gained_arm(loci[0], loci[1].astype(int))
    counts = query.X.tocoo()
    kept = rng.binomial(counts.data.astype(int), np.where(clone[counts.row] & gained[counts.col], 1, 1 / GAIN))
    thinned = csr_matrix((kept.astype(np.float32), (counts.row, counts.col)), counts.shape)
    return ad.AnnData(thinned, obs=query.obs[[]], var=query.var[[]])
