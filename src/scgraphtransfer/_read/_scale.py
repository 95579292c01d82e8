"""Tell what kind of values a matrix holds, and undo their normalisation."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Floats = NDArray[np.float64]

MAX_LOG_VALUE = 20.0
"""No usual logarithm of expression is larger: log2 of a million is 19.9."""

MAX_SMALLEST_COUNT = 10
"""Counts are recovered for a normalised cell whose smallest count is at most this."""

WHOLE_TOLERANCE = 0.03
"""A recovered count may be this far from a whole number..."""

ROUNDING_TOLERANCE = 0.003
"""...plus this share of itself, as values are often stored with few digits."""

TOTAL_TOLERANCE = 0.01
"""Cells were normalised to one total if their totals differ by less than this share."""

_USUAL_BASES = (np.e, 2.0, 10.0)


class UnusableValuesError(ValueError):
    """The values cannot be turned into counts, as after scaling, but another matrix of the object may do."""


@dataclass(frozen=True)
class Scale:
    """How stored values relate to counts."""

    description: str
    are_counts: bool
    """Whether `undo` gives counts, rather than relative amounts."""
    certain: bool = True
    """False where the values show no pattern that proves this reading, so that another matrix may be better."""
    guessed: bool = False
    """True where small values might be either logarithms or counts, and nothing records which."""
    log_base: float | None = None
    recover: bool = False
    """Whether each cell's linear values are a multiple of its counts."""
    binarise: bool = False

    @property
    def largest_value(self) -> float:
        """A stored value beyond this cannot be of this kind."""
        return np.inf if self.log_base is None else 2 * MAX_LOG_VALUE / np.log2(self.log_base)

    def undo(self, rows: csr_array) -> NDArray[np.float32]:
        """Return the linear form of `rows.data`. Each row's result depends on that row alone."""
        if self.binarise:
            return np.ones_like(rows.data)
        if self.log_base is None and not self.recover:
            return rows.data
        values = _unlog(rows.data, self.log_base)
        return (_recover_counts(values, rows.indptr) if self.recover else values).astype(np.float32)


def infer_scale(sample: csr_array, *, peaks: bool, named_counts: bool, log_base: float | None) -> Scale:
    """Judge a sample of rows whose stored values are all finite and positive.

    Parameters
    ----------
    peaks
        Whether the columns are peaks.
    named_counts
        Whether the user keeps the matrix as `layers["counts"]`.
    log_base
        The base that scanpy recorded, if it took logarithms.
    """
    if not sample.nnz:
        raise UnusableValuesError(f"holds only zeros in the {sample.shape[0]} cells that were looked at")
    whole = sample.data == np.rint(sample.data)
    if whole.all():
        return Scale("binary values" if (sample.data == 1).all() else "counts", are_counts=True)

    sample = sample[np.diff(sample.indptr) > 0]
    small = sample.data.max() <= MAX_LOG_VALUE / min(np.log2(log_base or 2), 1)
    bases: list[float | None] = [None]
    if small:
        bases += [*_USUAL_BASES, *filter(None, [log_base, _solve_base(sample)])]
    _refuse_mixture(sample, whole)

    misfits = [_misfit(_unlog(sample.data, base), sample.indptr) for base in bases]
    # A solved base comes last, so that rounding error never lets it displace the usual base that it equals.
    base, misfit = min(zip(bases, misfits, strict=True), key=lambda pair: max(pair[1], 0.01))
    if misfit <= 1:
        return Scale(f"{_name(base)} values, turned back into counts", are_counts=True, log_base=base, recover=True)
    if peaks and not named_counts:
        return Scale("transformed values such as TF-IDF, read as open or closed", True, certain=False, binarise=True)
    for base in bases:
        totals = np.add.reduceat(_unlog(sample.data, base), sample.indptr[:-1])
        if len(totals) > 1 and np.ptp(totals) < TOTAL_TOLERANCE * totals.mean():
            return Scale(f"{_name(base)} values that sum to {totals.mean():,.0f}", are_counts=False, log_base=base)

    # Counts that a quantifier shared out among genes stay whole wherever there was nothing to share.
    if named_counts or whole.mean() > 1 / 3:
        return Scale("non-integer counts", are_counts=True)
    if _has_unit_variance(sample):
        raise UnusableValuesError("is scaled to unit variance")
    if not small:
        return Scale("non-integer counts", are_counts=True, certain=False)
    if log_base:
        return Scale(f"{_name(log_base)} values", are_counts=False, certain=False, log_base=log_base)
    if _looks_like_small_counts(sample):
        return Scale("non-integer counts", are_counts=True, certain=False, guessed=True)
    base = 2.0 if sample.data.max() > np.log(1e6) else np.e
    return Scale(f"{_name(base)} values", are_counts=False, certain=False, guessed=True, log_base=base)


def _name(base: float | None) -> str:
    if base is None:
        return "normalised"
    return "log-normalised" if base == np.e else f"log-normalised (base {base:.3g})"


def _unlog(values: NDArray[np.floating], base: float | None) -> Floats:
    linear = values.astype(np.float64)
    return linear if base is None else np.expm1(linear * np.log(base))


def _in_units_of_smallest(values: Floats, indptr: NDArray[np.integer]) -> tuple[Floats, NDArray[np.integer]]:
    """Divide each row by its smallest value. Also return the lengths of the rows that are not empty."""
    lengths = np.diff(indptr)
    smallest = np.minimum.reduceat(values, indptr[:-1][lengths > 0])
    return values / np.repeat(smallest, lengths[lengths > 0]), lengths[lengths > 0]


def _row_misfits(counts: Floats, lengths: NDArray[np.integer]) -> Floats:
    """Measure how far each row is from whole numbers, in tolerances."""
    misfit = np.abs(counts - np.rint(counts)) / (WHOLE_TOLERANCE + ROUNDING_TOLERANCE * counts)
    return np.maximum.reduceat(misfit, np.cumsum(lengths) - lengths)


def _misfit(values: Floats, indptr: NDArray[np.integer]) -> float:
    """Measure how far a typical row is from whole multiples of its smallest value."""
    counts, lengths = _in_units_of_smallest(values, indptr)
    # A row of equal values fits under any transformation, so it is no evidence for one.
    varied = np.maximum.reduceat(counts, indptr[:-1]) > 1
    return float(np.median(_row_misfits(counts, lengths)[varied])) if varied.any() else 0.0


def _recover_counts(values: Floats, indptr: NDArray[np.integer]) -> Floats:
    """Scale each row to the smallest whole numbers that fit. A row that none fit gets a smallest value of 1."""
    counts, lengths = _in_units_of_smallest(values, indptr)
    pending: slice | NDArray[np.intp] = slice(None)
    for smallest in range(1, MAX_SMALLEST_COUNT + 1):
        trial = counts[pending] * smallest
        failed = _row_misfits(trial, lengths) > 1
        if not failed.any():
            counts[pending] = np.rint(trial)
            break
        in_failed = np.repeat(failed, lengths)
        counts[pending] = np.where(in_failed, counts[pending], np.rint(trial))
        pending, lengths = np.arange(len(counts))[pending][in_failed], lengths[failed]
    return counts


def _solve_base(sample: csr_array) -> float | None:
    """Find the base in which the two smallest values of a typical row stand for one count and for two."""
    from scipy.optimize import brentq

    values, starts = sample.data.astype(np.float64), sample.indptr[:-1]
    one = np.minimum.reduceat(values, starts)
    two = np.minimum.reduceat(np.where(values > np.repeat(one, np.diff(sample.indptr)), values, np.inf), starts)

    def excess(log_base: float, one: float, two: float) -> float:
        return np.expm1(log_base * two) - 2 * np.expm1(log_base * one)

    low, high = np.log(1.2), np.log(100)
    pairs = [pair for pair in zip(one, two, strict=True) if excess(low, *pair) < 0 < excess(high, *pair)]
    return float(np.exp(np.median([brentq(excess, low, high, args=pair) for pair in pairs]))) if pairs else None


def _refuse_mixture(sample: csr_array, whole: NDArray[np.bool_]) -> None:
    """Catch samples that were concatenated after only some of them were log-normalised."""
    starts = sample.indptr[:-1]
    share_whole = np.add.reduceat(whole, starts, dtype=float) / np.diff(sample.indptr)
    largest = np.maximum.reduceat(sample.data, starts)
    counted = np.mean((share_whole == 1) & (largest > 1))
    logged = np.mean((share_whole == 0) & (largest <= MAX_LOG_VALUE))
    if min(counted, logged) > 0.05:
        raise UnusableValuesError(f"mixes counts ({counted:.0%} of cells) with log-normalised values ({logged:.0%})")


def _looks_like_small_counts(sample: csr_array) -> bool:
    """Recognise counts: mostly near 1, and larger in cells with more genes, where normalised values are smaller."""
    detected = np.diff(sample.indptr)
    typical = sample.sum(axis=1) / detected
    deep = detected > np.median(detected)
    return bool(np.median(sample.data) < 2 and deep.any() and np.median(typical[deep]) > np.median(typical[~deep]))


def _has_unit_variance(sample: csr_array) -> bool:
    """Recognise `scale(zero_center=False)`: otherwise a rarely detected gene varies far less than a common one."""
    detected = np.bincount(sample.indices, minlength=sample.shape[1])
    spread = np.sqrt((sample.power(2).mean(axis=0) - sample.mean(axis=0) ** 2).clip(min=0))
    spread = spread[np.argsort(detected)][np.sort(detected) >= 3]
    return len(spread) >= 20 and all(0.7 < np.median(quarter) < 1.3 for quarter in np.array_split(spread, 4))
