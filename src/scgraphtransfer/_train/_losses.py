"""The losses. Each is a mean over cells or edges."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from .._graph import Graph, HybridGraph
from .._linalg import one_hot
from .._recipe import Recipe


def label_targets(labels: Tensor, n_types: int, balance: float) -> Tensor:
    """Turn labels, negative for cells to leave out, into targets that weigh small types more and sum to one."""
    targets = one_hot(labels, n_types)
    targets = targets * targets.sum(0).clamp(min=1) ** -balance
    return targets / targets.sum()


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """Compare logits with targets that sum to one over all cells."""
    return -(targets * _log_softmax(logits)).sum()


def query_losses(logits: Tensor, data: HybridGraph, recipe: Recipe) -> dict[str, Tensor]:
    """Compare the query's logits with what the alignment found."""
    losses = {}
    log_prior = _log_softmax(logits)
    if recipe.soft_label_weight and data.soft_labels is not None:
        losses["soft_label"] = -(data.soft_labels * log_prior).sum() / len(logits)
    if recipe.likelihood_weight and data.evidence is not None:
        # One cell's counts say little, but a type that is too rare for the soft labels still raises this likelihood.
        losses["likelihood"] = -(log_prior + data.evidence).logsumexp(1).mean()
    return losses


def reconstruction(embedding: Tensor, graph: Graph, generator: torch.Generator) -> Tensor:
    """Ask linked cells to have a positive dot product, and random pairs a negative one.

    One random partner for each cell estimates the mean over all pairs. Edges are among those pairs, so their part is
    taken out again, which leaves an unbiased estimate of the mean over the pairs that are not linked.
    """
    linked = torch.cat([graph.dot(embedding, embedding), embedding.square().sum(1)])
    partners = torch.randperm(len(embedding), generator=generator).to(embedding.device)
    random = (embedding * embedding.index_select(0, partners)).sum(1)
    share = min(len(linked) / len(embedding) ** 2, 0.5)
    apart = (softplus(random).mean() - share * softplus(linked).mean()) / (1 - share)
    return (softplus(-linked).mean() + apart) / 2


def kullback_leibler(mean: Tensor, log_sd: Tensor) -> Tensor:
    """Measure how far each cell's distribution is from a standard normal one."""
    return (mean.square() + (2 * log_sd).exp() - 1 - 2 * log_sd).sum() / (2 * len(mean))


def _log_softmax(logits: Tensor) -> Tensor:
    # Over the first axis torch works on many cells at once; over a short last axis it is several times slower.
    return logits.T.log_softmax(0).T
