"""Which sequences hold which motifs, and which genes their factors are."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from .._match import Genes
from .._match._symbols import Spelling
from .._read import BASES, Motif
from ._groups import Floats

PSEUDOCOUNT = 0.8
"""Added to each position of a motif, shared among the bases, as JASPAR's own tools do."""

_ROUNDING = 1e-3
"""More than the error of a score that was summed in single precision."""


def scan(sequences: list[str], motifs: Iterable[Motif], site_p_value: float) -> NDArray[np.bool_]:
    """Tell, as sequences by motifs, whether either strand has a site as good as `site_p_value` of random DNA is."""
    import lightmotif

    # No site can hold an N, and so none spans two sequences.
    text = lightmotif.stripe("N".join(sequences))
    ends = np.cumsum([len(sequence) + 1 for sequence in sequences])
    columns = []
    for motif in motifs:
        counts = motif.counts + PSEUDOCOUNT / len(BASES)
        log_odds = np.log2(len(BASES) * counts / counts.sum(0))
        matrix = lightmotif.ScoringMatrix(
            dict(zip(BASES, log_odds.tolist(), strict=True)) | {"N": [-np.inf] * log_odds.shape[1]}
        )
        # Even the best site of a short motif, such as GATA1's seven bases, is commoner than the usual threshold.
        threshold = min(matrix.score(site_p_value), log_odds.max(0).sum() - _ROUNDING)
        found = np.zeros(len(sequences), dtype=bool)
        for strand in (matrix, matrix.reverse_complement()):
            found[np.searchsorted(ends, strand.calculate(text).threshold(threshold), side="right")] = True
        columns.append(found)
    return np.column_stack(columns)


def of_factors(values: Floats, genes: Genes, motifs: list[Motif]) -> Floats:
    """Turn groups by genes into groups by motifs. A dimer has its lower partner's value, and a missing gene NaN."""
    spelling = Spelling(genes)
    column = {key: position for position, key in enumerate(spelling.keys)}
    padded = np.column_stack([values, np.full(len(values), np.nan)])

    def partners(motif: Motif) -> list[int]:
        # Releases up to 2020 mark a factor's other motifs as in JUN(var.2).
        names = re.sub(r"\(.*\)", "", motif.factor).split("::")
        return [column.get(key, -1) for key in spelling.look_up(Spelling(Genes(np.array(names))))]

    return np.column_stack([padded[:, partners(motif)].min(1) for motif in motifs])
