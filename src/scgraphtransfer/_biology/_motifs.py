"""Which sequences hold which motifs, and which genes their factors are."""

import re

import numpy as np
from numpy.typing import NDArray

from .._match import Genes
from .._match._symbols import Spelling
from .._read import BASES, Motif
from ._groups import Floats

PSEUDOCOUNT = 0.8
"""Added to each position of a motif, shared among the bases, as JASPAR's own tools do."""

STEPS_PER_BIT = 200
"""Scores are rounded to whole steps, so that they add up exactly and their distribution can be counted."""

_NO_SITE = -1e6
"""The score of an unknown base, or of one beyond the end."""

_BLOCK_BASES = 8192
"""About this many bases are scanned at once, so that their scores stay in the cache."""


def scan(
    sequences: list[str], motifs: list[Motif], site_p_value: float, *, progress: bool = False
) -> NDArray[np.bool_]:
    """Tell, as sequences by motifs, whether either strand has a site as good as `site_p_value` of random DNA is."""
    import torch
    from tqdm import tqdm

    from .._runtime import PROGRESS_DELAY

    scores = [_scores(motif) for motif in motifs]
    widths = np.array([each.shape[1] for each in scores])
    groups = [np.flatnonzero(widths == width) for width in np.unique(widths)]
    kernels = [torch.from_numpy(_both_strands(np.stack([scores[each] for each in group]))) for group in groups]
    one_hot = np.zeros((256, len(BASES) + 1), np.float32)
    one_hot[:, -1] = 1
    one_hot[list(BASES.encode())] = np.eye(len(BASES), len(BASES) + 1)

    lengths = np.array([*map(len, sequences)], dtype=int)
    order = np.argsort(lengths)
    blocks = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // _BLOCK_BASES)) + 1)
    best = np.empty((len(sequences), len(motifs)), np.float32)
    for block in tqdm(blocks, desc="Scanning", delay=PROGRESS_DELAY, leave=False, disable=not progress):
        length = lengths[block].max(initial=widths.max())
        text = "".join(sequences[each].ljust(length, "N") for each in block).encode()
        bases = torch.from_numpy(one_hot[np.frombuffer(text, np.uint8).reshape(-1, length)])
        for group, kernel in zip(groups, kernels, strict=True):
            sites = bases.flatten(1).unfold(1, len(kernel), len(BASES) + 1)
            best[np.ix_(block, group)] = (sites.contiguous() @ kernel).amax(1).unflatten(1, (2, -1)).amax(1).numpy()
    return best >= [_threshold(each, site_p_value) for each in scores]


def _scores(motif: Motif) -> NDArray[np.int64]:
    counts = motif.counts + PSEUDOCOUNT / len(BASES)
    return np.rint(STEPS_PER_BIT * np.log2(len(BASES) * counts / counts.sum(0))).astype(np.int64)


def _both_strands(scores: NDArray[np.int64]) -> NDArray[np.float32]:
    """Turn motifs by bases by positions into a column for each strand of each, with a row for each base of a site."""
    strands = np.concatenate([scores, scores[:, ::-1, ::-1]])
    padded = np.pad(strands, ((0, 0), (0, 1), (0, 0)), constant_values=_NO_SITE)
    return np.ascontiguousarray(padded.T.reshape(-1, len(strands)), np.float32)


def _threshold(scores: NDArray[np.int64], site_p_value: float) -> int:
    """Find the lowest score that at most this share of random sites reach."""
    chances = np.ones(1)
    for losses in (scores.max(0) - scores).T:
        chances = np.mean([np.pad(chances, (loss, losses.max() - loss)) for loss in losses], axis=0)
    # Even the best site of a short motif, such as GATA1's seven bases, is commoner than the usual threshold.
    return int(scores.max(0).sum()) - max(int((chances.cumsum() <= site_p_value).sum()) - 1, 0)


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
