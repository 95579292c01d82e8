"""Find reference labels that contradict their cells."""

import torch
from torch import Tensor

from .._graph import nearest
from .._linalg import one_hot, unit_rows
from ._mixture import Mixture

VOTERS = 15
"""Neighbours whose labels give the first guess of a cell's type."""

MIN_NOISE_RATE = 0.08
"""A reference with fewer stray labels than this is left as it is."""

N_ROUNDS = 10


def noise_rate(guesses: Tensor, labels: Tensor, n_types: int) -> float:
    """Estimate the share of labels that are wrong at random.

    Such labels land on every other type alike, whereas honest confusion is with a few relatives. So the median count
    over the other types measures only the former.
    """
    confusion = one_hot(guesses, n_types).T @ one_hot(labels, n_types)
    others = confusion[~torch.eye(n_types, dtype=torch.bool, device=labels.device)].view(n_types, -1)
    return float(others.median(1).values.sum() * (n_types - 1) / len(labels))


def label_log_likelihoods(given: Tensor, rate: float) -> Tensor:
    """Find how likely a cell of each type is to get the `given` label, if this `rate` of labels is wrong at random."""
    return (given * (1 - rate) + (1 - given) * rate / (given.shape[1] - 1)).log()


def cleaned_labels(points: Tensor, labels: Tensor, n_types: int) -> Tensor | None:
    """Correct the labels, or return None if there is no sign of random errors."""
    given = one_hot(labels, n_types)
    if noise_rate(Mixture.of(points, given).probabilities(points).argmax(1), labels, n_types) < MIN_NOISE_RATE:
        return None

    directions = unit_rows(points - points.mean(0))
    votes = given[nearest(directions, directions, VOTERS).indices].sum(1)
    memberships = one_hot(votes.argmax(1), n_types)
    rate = noise_rate(votes.argmax(1), labels, n_types)
    for _ in range(N_ROUNDS):
        rate = min(max(rate, 1e-3), 0.99 * (1 - 1 / n_types))
        mixture = Mixture.of(points, memberships)
        label_likelihood = label_log_likelihoods(given, rate)
        memberships = (mixture.log_likelihoods(points) + mixture.log_shares + label_likelihood).softmax(1)
        rate = 1 - float((memberships * given).sum(1).mean())
    return memberships.argmax(1)
