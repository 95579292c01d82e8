"""Find reference labels that contradict their cells, and classes that are no type."""

import torch
from torch import Tensor

from .._graph import nearest
from .._linalg import group_means, one_hot, unit_rows, whitening
from ._mixture import RIDGE, Mixture, padded, within_covariance

VOTERS = 15
"""Neighbours whose labels give the first guess of a cell's type."""

MIN_NOISE_RATE = 0.08
"""A reference with fewer stray labels than this is left as it is."""

N_ROUNDS = 10

MIN_MIXED_CELLS = 10
"""A smaller class cannot be told to be a mixture."""

MAX_OWN_SHARE = 1 / 3
"""A class is a mixture if fewer of its cells than this are nearest to its own centre..."""

MIN_GAIN = 2.0
"""...and the other types explain its average cell better, by this log-likelihood..."""

MIN_GAIN_SHARE = 0.2
"""...and by this share of the variance among those types. A pure mixture gains half, and a class with a core less."""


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
    cleaned = memberships.argmax(1)
    # Random errors give every type many cells. One with far fewer got none, and is only too small to hold its own.
    is_rare = given.sum(0) < rate * len(labels) / n_types / 2
    return torch.where(is_rare[labels] & ~torch.isin(labels, cleaned), labels, cleaned)


def mixed_classes(points: Tensor, labels: Tensor, n_types: int) -> list[int]:
    """Find the classes, such as "unknown", whose cells lie among several other types and not around their own mean."""
    given = one_hot(labels, n_types)
    types, sizes = Mixture.of(points, given), given.sum(0)
    absent = torch.zeros_like(sizes).masked_fill(sizes == 0, -torch.inf)
    # A mixed class inflates the covariance, so take it about each cell's nearest centre.
    nearest_type = one_hot((types.log_likelihoods(points) + absent).argmax(1), n_types)
    to_unit = whitening(padded(within_covariance(points, nearest_type, types.centres), RIDGE))
    scores = Mixture(types.centres, to_unit, absent).log_likelihoods(points) + absent
    best, others = scores.masked_fill(given > 0, -torch.inf).max(1)
    gains, homes = best - scores.gather(1, labels[:, None])[:, 0], (types.centres @ to_unit)[others]
    own_share, gain = (group_means(values[:, None], given)[:, 0] for values in ((gains < 0).float(), gains))
    variance = group_means((homes - group_means(homes, given)[labels]).square(), given).sum(1)
    is_mixed = (own_share < MAX_OWN_SHARE) & (gain > (MIN_GAIN_SHARE * variance).clamp(min=MIN_GAIN))
    is_mixed &= sizes >= MIN_MIXED_CELLS
    return is_mixed.nonzero()[:, 0].tolist() if ((sizes > 0) & ~is_mixed).sum() >= 2 else []
