"""Scores of predicted labels, their confidence and an embedding.

Labels may be Series, categoricals with any categories, or arrays. Cells with no true label are left out, and a missing
prediction is a wrong one. Series must have the same index; anything else is matched by position.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "accuracy",
    "batch_mixing_entropy",
    "calibration_error",
    "macro_f1",
    "nmi",
    "silhouette_width",
    "weighted_f1",
]


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the share of cells with the right label.

    Parameters
    ----------
    truth, predicted
        The true and the predicted label of each cell.

    Returns
    -------
    A value from 0 to 1.

    Examples
    --------
    >>> sgt.metrics.accuracy(["B", "B", "T", "T"], ["B", "T", "T", "T"])
    0.75
    """
    from sklearn.metrics import accuracy_score

    return float(accuracy_score(*_codes(truth, predicted)))


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the mean F1 score of the true types, so that a rare type counts as much as a common one.

    A type that is predicted but never true adds no term: its cells lower the recall of their own types.

    Parameters
    ----------
    truth, predicted
        The true and the predicted label of each cell.

    Returns
    -------
    A value from 0 to 1.

    Examples
    --------
    >>> sgt.metrics.macro_f1(["B", "T", "T", "T"], ["NK", "T", "T", "T"])
    0.5
    """
    return _f1(truth, predicted, "macro")


def weighted_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the mean F1 score of the true types, weighted by their numbers of cells.

    Parameters
    ----------
    truth, predicted
        The true and the predicted label of each cell.

    Returns
    -------
    A value from 0 to 1.

    Examples
    --------
    >>> sgt.metrics.weighted_f1(["B", "T", "T", "T"], ["NK", "T", "T", "T"])
    0.75
    """
    return _f1(truth, predicted, "weighted")


def nmi(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Compute the normalised mutual information of two labellings, whose names need not agree.

    Parameters
    ----------
    truth, predicted
        The true and the predicted label of each cell. Missing predictions form one group.

    Returns
    -------
    A value from 0, for independent labellings, to 1, for the same partition.

    Examples
    --------
    >>> sgt.metrics.nmi(["B", "B", "T", "T"], [1, 1, 0, 0])
    1.0
    """
    from sklearn.metrics import normalized_mutual_info_score

    return float(normalized_mutual_info_score(*_codes(truth, predicted)))


def calibration_error(truth: ArrayLike, predicted: ArrayLike, confidence: ArrayLike, *, n_bins: int = 10) -> float:
    """Compute the gap between confidence and accuracy, averaged over bins of confidence and weighted by cells.

    Parameters
    ----------
    truth, predicted
        The true and the predicted label of each cell.
    confidence
        The stated probability that each prediction is right.
    n_bins
        The number of bins of equal width between 0 and 1.

    Returns
    -------
    A value from 0, where confidence is honest, to 1.

    Examples
    --------
    >>> sgt.metrics.calibration_error(["B", "T"], ["B", "B"], [0.75, 0.75])
    0.25
    """
    truth, predicted, confidence = _labelled_cells(truth, predicted, confidence)
    confidence = confidence.astype(float)
    if not np.all((confidence >= 0) & (confidence <= 1)):
        raise ValueError("`confidence` must hold probabilities: some values are missing or outside 0 to 1.")
    correct = np.equal(*_codes(truth, predicted))
    gaps, _ = np.histogram(confidence, bins=n_bins, range=(0, 1), weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(confidence))


def silhouette_width(
    embedding: ArrayLike, labels: ArrayLike, *, max_cells: int = 10_000, rng: int | np.random.Generator = 0
) -> float:
    """Compute how much nearer cells lie to their own type than to the next one.

    Parameters
    ----------
    embedding
        Cells by dimensions.
    labels
        The type of each cell.
    max_cells
        Larger data are scored on a random draw of this many cells, as the time grows with the square.
    rng
        The seed of that draw.

    Returns
    -------
    The mean silhouette width, from -1 to 1.

    Examples
    --------
    >>> sgt.metrics.silhouette_width([[0], [0], [5], [5]], ["B", "B", "T", "T"])
    1.0
    """
    from sklearn import config_context
    from sklearn.metrics import silhouette_score

    labels, embedding = _labelled_cells(labels, embedding)
    drawn = np.random.default_rng(rng).permutation(len(labels))[:max_cells]
    # By default a block of distances may take 1 GiB, enough for all pairs of cells at once.
    with config_context(working_memory=32):
        return float(silhouette_score(embedding[drawn], pd.factorize(labels[drawn])[0]))


def batch_mixing_entropy(
    embedding: ArrayLike,
    batches: ArrayLike,
    *,
    n_neighbors: int = 100,
    max_cells: int = 10_000,
    rng: int | np.random.Generator = 0,
) -> float:
    """Compute the mean entropy of the batches' shares among the nearest neighbours of a cell.

    Parameters
    ----------
    embedding
        Cells by dimensions.
    batches
        The batch of each cell, such as reference or query.
    n_neighbors
        The size of a neighbourhood, the cell itself included.
    max_cells
        The mean is over a random draw of at most this many cells. Their neighbours come from all cells.
    rng
        The seed of that draw.

    Returns
    -------
    A value from 0, for separate batches, to the natural logarithm of their number, for equal and fully mixed ones.

    Examples
    --------
    >>> sgt.metrics.batch_mixing_entropy([[0], [1], [8], [9]], ["rna", "rna", "atac", "atac"], n_neighbors=2)
    0.0
    """
    from scipy.stats import entropy
    from sklearn.neighbors import NearestNeighbors

    batches, embedding = _labelled_cells(batches, embedding)
    codes, names = pd.factorize(batches)
    drawn = np.random.default_rng(rng).permutation(len(codes))[:max_cells]
    search = NearestNeighbors(n_neighbors=min(n_neighbors, len(codes))).fit(embedding)
    around = codes[search.kneighbors(embedding[drawn], return_distance=False)]
    counts = [(around == batch).sum(axis=1) for batch in range(len(names))]
    return float(entropy(counts, axis=0).mean())


def _f1(truth: ArrayLike, predicted: ArrayLike, average: str) -> float:
    from sklearn.metrics import f1_score

    truth, predicted = _codes(truth, predicted)
    return float(f1_score(truth, predicted, labels=np.unique(truth), average=average))


def _codes(truth: ArrayLike, predicted: ArrayLike) -> NDArray[np.intp]:
    """Give both labellings one numbering, as two rows; a missing prediction is -1."""
    labels = np.concatenate(_labelled_cells(truth, predicted), dtype=object)
    return pd.factorize(labels)[0].reshape(2, -1)


def _labelled_cells(labels: ArrayLike, *others: ArrayLike) -> list[NDArray[np.generic]]:
    """Check that the inputs describe the same cells, and keep the cells that have a label."""
    arrays = [np.asarray(labels, dtype=object), *map(np.asarray, others)]
    lengths = [len(array) for array in arrays]
    if len(set(lengths)) > 1:
        raise ValueError(f"The inputs must describe the same cells, but their lengths are {lengths}.")
    indexes = [values.index for values in (labels, *others) if isinstance(values, pd.Series | pd.DataFrame)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("The inputs' indexes differ. Put the cells in one order, or pass arrays to match by position.")
    labelled = pd.notna(arrays[0])
    if not labelled.any():
        raise ValueError("There is no labelled cell to score.")
    return [array[labelled] for array in arrays]
