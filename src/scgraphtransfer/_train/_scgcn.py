"""scGCN: one semi-supervised network over the hybrid graph of both sides."""

import math

import torch
from torch import Tensor

from .._graph import HybridGraph
from .._runtime import Runtime
from ._classifier import Classifier, Trained
from ._layers import Layer
from ._loop import optimise
from ._losses import cross_entropy, label_targets, query_losses
from ._network import Network


def train_scgcn(data: HybridGraph, layer: Layer, runtime: Runtime) -> Trained:
    """Train on the reference's labels, and on the alignment's where the recipe weighs them."""
    recipe = layer.recipe
    features = torch.cat([data.reference_features, data.query_features])
    sizes = [len(data.reference_features), len(data.query_features)]
    network = Network.create(layer, features.shape[1], data.n_types, runtime)
    edges = data.edges
    forward = network.on(runtime.graph(edges), features)

    training, validation = _split(data.labels, recipe.holdout, runtime.generator)
    targets = {"classification": label_targets(training, data.n_types, recipe.class_balance)}
    if (validation >= 0).any():
        targets["validation"] = label_targets(validation, data.n_types, recipe.class_balance)

    def losses() -> dict[str, Tensor]:
        reference, query = forward()[0].split(sizes)
        on_labels = {name: cross_entropy(reference, target) for name, target in targets.items()}
        return on_labels | query_losses(query, data, recipe)

    history = optimise(network.parameters, losses, recipe, runtime)
    reference_logits, query_logits = forward()[0].split(sizes)
    return Trained(Classifier(network.weights, features, edges, True), reference_logits, query_logits, history)


def _split(labels: Tensor, holdout: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Return the labels to train on and to validate on, with -1 for other cells. Each type keeps a training cell."""
    training, validation = labels.clone(), torch.full_like(labels, -1)
    for label in labels.unique() if holdout else ():
        cells = (labels == label).nonzero()[:, 0]
        spare = cells[torch.randperm(len(cells), generator=generator)[1:]]
        n_test = math.ceil(holdout * len(cells))
        n_validation = math.ceil(holdout * (len(cells) - n_test))
        validation[spare[:n_validation]] = label
        training[spare[: n_validation + n_test]] = -1
    return training, validation
