"""HyGAnno's measures of how a query cell is linked to each reference type in the reconstructed graph."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._linalg import one_hot

_BLOCK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class ReconstructedLinks:
    """Reference cells as the network embeds them."""

    logits: Tensor
    labels: Tensor

    def __call__(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Find the share of each type that a cell is linked to, and the mean weight of those links."""
        members = one_hot(self.labels, logits.shape[1])
        counts, sums = [], []
        for block in logits.split(max(1, _BLOCK_ENTRIES // len(members))):
            weights = torch.threshold_((block @ self.logits.T).sigmoid_(), 0.5, 0)
            sums.append(weights @ members)
            counts.append(weights.sign_() @ members)
        n_links = torch.cat(counts)
        return n_links / members.sum(0).clamp(min=1), torch.cat(sums) / n_links.clamp(min=1)
