"""HyGAnno: a variational encoder of genes and one of peaks, tied together by the anchor cells that both see."""

from typing import cast

import numpy as np
import torch
from scipy.sparse import block_array
from torch import Tensor

from .._graph import HybridGraph
from .._runtime import Runtime
from ._classifier import Classifier, Trained
from ._layers import Layer
from ._loop import optimise
from ._losses import cross_entropy, kullback_leibler, label_targets, query_losses, reconstruction
from ._network import Network

MAX_LOG_SD = 5.0
"""A bound that keeps an early, wild step from overflowing."""


def train_hyganno(data: HybridGraph, layer: Layer, runtime: Runtime) -> Trained:
    """Train both encoders. A cell's embedding is also its logits, so there is no separate classifier."""
    recipe = layer.recipe
    anchored = np.flatnonzero(np.diff(data.anchors.indptr))
    anchors, anchor_cells = data.anchors[anchored], torch.as_tensor(anchored, device=runtime.device)
    gene_features = torch.cat([data.reference_features, data.query_features[anchor_cells]])
    gene_edges = block_array([[data.reference_edges, anchors.T], [anchors, None]], format="csr")
    peak_features = data.query_features if data.peak_features is None else data.peak_features
    n_reference, n_query = len(data.reference_features), len(data.query_features)

    gene_network, peak_network = (
        Network.create(layer, features.shape[1], data.n_types, runtime, n_outputs=2)
        for features in (gene_features, peak_features)
    )
    encode_genes = gene_network.on(runtime.graph(gene_edges), gene_features)
    encode_peaks = peak_network.on(runtime.graph(data.query_edges), peak_features)
    whole_graph = runtime.graph(data.edges)
    targets = label_targets(data.labels, data.n_types, recipe.class_balance)

    def sample(mean: Tensor, log_sd: Tensor) -> tuple[Tensor, Tensor]:
        log_sd = log_sd.clamp(max=MAX_LOG_SD)
        return mean + log_sd.exp() * runtime.normal(*mean.shape), kullback_leibler(mean, log_sd)

    def losses() -> dict[str, Tensor]:
        (by_genes, gene_kl), (query, peak_kl) = sample(*encode_genes()), sample(*encode_peaks())
        reference = by_genes[:n_reference]
        terms = {
            "classification": cross_entropy(reference, targets),
            "alignment": (by_genes[n_reference:] - query.index_select(0, anchor_cells)).norm(dim=1).mean(),
            # The divisors are those of the authors' program.
            "kl": gene_kl / gene_features.shape[1] + peak_kl / n_query,
        }
        if recipe.reconstruction_weight:
            terms["reconstruction"] = reconstruction(torch.cat([reference, query]), whole_graph, runtime.generator)
        return terms | query_losses(query, data, recipe)

    history = optimise(gene_network.parameters + peak_network.parameters, losses, recipe, runtime)
    # Only the published recipe has sparse features, and it labels no further cells.
    classifier = Classifier(peak_network.weights[:2], cast(Tensor, peak_features), data.query_edges, False)
    return Trained(classifier, encode_genes()[0][:n_reference], encode_peaks()[0], history)
