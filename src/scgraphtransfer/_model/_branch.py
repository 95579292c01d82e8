"""One trained transfer, from one modality of a reference to one of a query."""

from dataclasses import dataclass, replace

import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._align import Alignment, Batch, BatchAligner
from .._assess import (
    ACCESSIBILITY,
    EXPRESSION,
    WITHOUT_GENES,
    Calibration,
    Prediction,
    Profiles,
    ReconstructedLinks,
    Yardstick,
)
from .._embed import Cells, Encoder
from .._graph import Targets, attach
from .._linalg import one_hot, softmax, unit_rows
from .._match import Integers
from .._recipe import Recipe
from .._runtime import Runtime
from .._train import LAYERS, Classifier

MIN_SHARE = 0.001
"""Added to each type's share where a batch's composition replaces the one that the network has learnt."""

SHARED_WEIGHT = 0.5
"""In the embedding, the spread of the coordinates from genes, beside that of those from peaks."""


@dataclass(frozen=True, eq=False)
class Branch:
    """Labels cells by attaching them to its landmarks, the query cells that it was trained on."""

    name: str
    """Which modality labels which."""
    modality: int
    """Which of the query's modalities it takes: 0, or 1 for the peaks of a multiome."""
    recipe: Recipe
    network: str
    encoder: Encoder
    aligner: BatchAligner
    alignment: Alignment
    yardstick: Yardstick
    landmarks: Cells
    landmark_edges: csr_array
    neighbors: Targets
    """The landmarks, as cells link to them."""
    anchors: Targets
    """The reference's cells, as cells link to them."""
    anchor_labels: Tensor
    reference_sizes: Tensor
    """The number of labelled cells of each type in the whole reference."""
    composition: Tensor
    """The share of each type among the landmarks, which the network has learnt to expect."""
    authority: float
    """From 0 to 1: how far the network has learnt from the alignment, rather than from the reference alone."""
    classifier: Classifier
    reconstructed: ReconstructedLinks
    profiles: Profiles | None
    """A model of format 1 has none."""

    def label(self, cells: Cells, batches: Integers, aligned: list[Batch], runtime: Runtime) -> Prediction:
        """Label cells, given the batch of each. A cell's result depends on no other of them."""
        new = self.aligner.newcomers(cells, batches, aligned, runtime)
        familiar = 1 - new.sum(1, keepdim=True)
        cells = self.aligner.remove(cells, batches, aligned, runtime)
        neighbors = self.neighbors.find(self.alignment.position(cells))
        links = self.neighbors.accept(neighbors, itself=False)
        # A cell that is itself a landmark helped to make the second round's profiles, and has a score without that.
        is_landmark, landmark = self.neighbors.find_itself(neighbors)
        scores = torch.where(is_landmark[:, None], self.landmarks.peak_scores[landmark], cells.peak_scores)
        cells = replace(cells, peak_scores=scores)
        graph = runtime.graph(attach(self.landmark_edges, links))
        description = self.alignment.describe(Cells.join([self.landmarks, cells]), graph)
        description = description.take(slice(len(self.landmarks), None))
        if new.any():  # No landmark is like such a cell.
            points = new @ self.alignment.mixture.centres + familiar * description.points
            description = replace(description, points=points, gene_features=self.alignment.gene_features(points))
        anchors = self.anchors.accept(self.anchors.find(unit_rows(description.gene_features)), itself=True)
        features = description.peak_features
        if features is None or self.classifier.has_reference:
            features = description.gene_features
        logits = self.classifier.classify(LAYERS[self.network](self.recipe), features, anchors, links, runtime)
        prior = self._log_prior(torch.stack([batch.shares for batch in aligned]))[runtime.index(batches)]
        own = self.recipe.evidence_weight * description.evidence + self.recipe.second_round_weight * cells.peak_scores
        probabilities = softmax((logits + prior + own).masked_fill(self.aligner.log_shares.isinf(), -torch.inf))
        probabilities = new + familiar * probabilities
        fit, labels = cells.marker_fit.expand_as(probabilities), probabilities.argmax(1, keepdim=True)
        density, weight = self.reconstructed(logits)
        return Prediction.from_tensors(
            probabilities=probabilities,
            novelty=1 - probabilities.amax(1),
            embedding=self.embedding(description.points, cells.own),
            position=self.alignment.position(cells),
            shared=description.points,
            density=density,
            weight=weight,
            anchors=runtime.sparse(anchors) @ one_hot(self.anchor_labels, logits.shape[1]),
            depth=cells.depth,
            marker_lead=fit.gather(1, labels)[:, 0] - fit.scatter(1, labels, -torch.inf).amax(1),
        )

    def _log_prior(self, shares: Tensor) -> Tensor:
        """Make the network expect each batch's `shares` of the types."""
        change = ((shares + MIN_SHARE) / (self.composition + MIN_SHARE)).log()
        # What it has not learnt from the alignment is added, but only to favour common types: rare ones are uncertain.
        return change + (1 - self.authority) * (shares.shape[1] * shares).log1p()

    @property
    def lacks_markers(self) -> bool:
        """Whether it compares genes with genes, and yet has no profiles of them."""
        return self.alignment.counts is None and self.encoder.markers is None

    @property
    def calibration(self) -> Calibration:
        """The weights of the signs. They belong to the package, so a saved model gains when they improve."""
        if self.profiles is None:
            return WITHOUT_GENES
        return EXPRESSION if self.alignment.counts is None else ACCESSIBILITY

    def embedding(self, points: Tensor, own: Tensor | None) -> Tensor:
        """Give the joint embedding of either side's cells."""
        shared = (points - self.alignment.mixture.centres.mean(0)) / self.alignment.extent
        return shared if own is None else torch.cat([SHARED_WEIGHT * shared, own], 1)
