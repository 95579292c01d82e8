"""HyGAnno's measures of how a query cell is linked to each reference type in the reconstructed graph."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from .._linalg import one_hot, unit_rows

LENGTH = 2.0
"""The length of a rescaled embedding, at which the weights of links span most of their range."""

_BLOCK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class ReconstructedLinks:
    """Reference cells as the network embeds them."""

    logits: Tensor
    labels: Tensor
    middle: Tensor | None = None
    """If set, cells are compared by their directions from here."""

    @classmethod
    def rescaled(cls, logits: Tensor, labels: Tensor) -> Self:
        """Prepare for a network that is trained mainly to classify, whose raw logits would link all cells to all."""
        return cls(logits, labels, logits.mean(0))

    def __call__(self, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Find the share of each type that a cell is linked to, and the mean weight of those links."""
        members = one_hot(self.labels, logits.shape[1])
        reference, counts, sums = self._embedding(self.logits), [], []
        for block in self._embedding(logits).split(max(1, _BLOCK_ENTRIES // len(members))):
            weights = torch.threshold_((block @ reference.T).sigmoid_(), 0.5, 0)
            sums.append(weights @ members)
            counts.append(weights.sign_() @ members)
        n_links = torch.cat(counts)
        return n_links / members.sum(0).clamp(min=1), torch.cat(sums) / n_links.clamp(min=1)

    def _embedding(self, logits: Tensor) -> Tensor:
        if self.middle is None:
            return logits
        offsets = logits - self.middle
        return LENGTH * unit_rows(offsets - offsets.mean(1, keepdim=True))
