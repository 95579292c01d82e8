"""Label a reference from itself, each cell as if it had been left out, and compare with the labels that it has."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import eye_array
from torch import Tensor

from .._align import Mixture, label_log_likelihoods
from .._embed import Projection
from .._linalg import one_hot, unit_rows
from .._match import Integers, Peaks
from .._read import Query, Side, chunks
from .._recipe import Recipe
from .._runtime import Runtime
from ._placement import Placement
from ._reference import Embedded, Sample, embed_reference

MIN_ERROR_RATE = 0.005
"""Before its counts are seen, any cell is at least this likely to be mislabelled."""

N_ERROR_RATES = 20
"""The rates from there up to chance, among which the one that fits the labels best is taken."""

SHARPNESSES = tuple(0.8**power for power in range(-10, 12))
"""Types are only roughly Gaussian, so their log-likelihoods get the best-fitting of these factors."""

N_ROUNDS = 2
"""Times that the rate and the factor are chosen in turn."""

MIN_DOUBT = 0.7
"""A cell looks mislabelled if its label is at least this likely to be wrong."""

RIDGES = (10.0, 0.1, 0.1)
"""The types are described once with each of these ridges, each time with the corrections that the last one found.

A few strays give a type its main axes of variation, along which a small ridge would excuse them.
"""


@dataclass(frozen=True, eq=False)
class Opinions:
    """What the other cells say of each cell. One without counts has types of -1 and no probabilities."""

    nearest: Integers
    """The type that its counts fit best, whatever its label and the sizes of the types."""
    suggested: Integers
    """The likeliest type, given both its counts and its label."""
    probability: NDArray[np.float32]
    """That of the suggested type."""
    doubt: NDArray[np.float32]
    """The probability that its label is wrong, if it has one."""

    @property
    def mislabelled(self) -> NDArray[np.bool_]:
        """Whether each cell looks mislabelled."""
        return self.doubt >= MIN_DOUBT


@dataclass(frozen=True, eq=False)
class _Judge:
    """Weighs a cell's counts against its label, which may be wrong at random."""

    place: Placement
    """It only removes the effects of batches."""
    types: Mixture
    error_rate: float
    sharpness: float

    @classmethod
    def fit(cls, embedded: Embedded, sample: Sample, ridge: float, runtime: Runtime) -> Self:
        points, labels, n_types = embedded.points, runtime.index(sample.labels), sample.n_types
        place = Placement.fit(
            points, runtime.index(embedded.labels), sample.batches, points[:1].expand(n_types, -1), points.new_ones(())
        )
        place = replace(place, centres=place.types.centres, factor=points.new_ones(()))
        points = place(points, labels, sample.batches)
        types = Mixture.of(points, one_hot(runtime.index(embedded.labels), n_types), ridge)
        scores = types.log_likelihoods(points)

        def likelihood(judge: Self) -> float:
            return float(judge._joint(scores, labels).logsumexp(1).sum())

        rates = np.geomspace(MIN_ERROR_RATE, 1 - 1 / n_types, N_ERROR_RATES).tolist()
        judge = cls(place, types, MIN_ERROR_RATE, 1.0)
        for _ in range(N_ROUNDS):
            judge = max((replace(judge, error_rate=rate) for rate in rates), key=likelihood)
            judge = max((replace(judge, sharpness=factor) for factor in SHARPNESSES), key=likelihood)
        return judge

    def __call__(self, points: Tensor, labels: Tensor, batches: Integers | None) -> Opinions:
        scores = self.types.log_likelihoods(self.place(points, labels, batches))
        probabilities = self._joint(scores, labels).softmax(1)
        nearest = scores.masked_fill(self.types.log_shares.isinf(), -torch.inf).argmax(1)
        doubt = (1 - probabilities.gather(1, labels.clamp(min=0)[:, None])[:, 0]).masked_fill(labels < 0, torch.nan)
        fields = nearest, probabilities.argmax(1), probabilities.amax(1), doubt
        return Opinions(*(values.cpu().numpy() for values in fields))

    def _joint(self, scores: Tensor, labels: Tensor) -> Tensor:
        """Find the log-probability that a cell with these scores is of each type and was given its label."""
        of_label = label_log_likelihoods(one_hot(labels, scores.shape[1]), self.error_rate)
        return (self.sharpness * scores + self.types.log_shares).log_softmax(1) + of_label


def judge_reference(side: Side, labels: Integers, n_types: int, limit: int | None, runtime: Runtime) -> Opinions:
    """Describe the types by up to `limit` cells, and judge all cells. A label of -1 is missing."""
    recipe = Recipe.tuned("atac" if isinstance(side.features, Peaks) else "rna")
    every = eye_array(len(side.features), dtype=np.float32, format="csr")
    sample = Sample.draw(side, labels, n_types, every, limit, runtime)

    embedded, plain = embed_reference(sample, None, recipe, runtime), recipe.replace(clean_labels=False)
    corrected = embedded.labels
    for ridge in RIDGES:
        if sample.has_peaks:  # Their embedding does not depend on the labels.
            embedded = replace(embedded, labels=corrected)
        elif not np.array_equal(corrected, embedded.labels) and len(np.unique(corrected)) > 1:
            again = replace(sample, labels=corrected)
            embedded = embed_reference(again, None, plain, runtime)
        judge = _Judge.fit(embedded, sample, ridge, runtime)
        seen = judge(embedded.points, runtime.index(sample.labels), sample.batches)
        corrected = np.where(seen.mislabelled, seen.suggested, sample.labels)

    none, missing = np.full(len(labels), -1), np.full(len(labels), np.nan, np.float32)
    opinions = Opinions(none, none.copy(), missing, missing.copy())

    def put(cells: Integers, part: Opinions) -> None:
        for name, values in vars(part).items():
            getattr(opinions, name)[cells] = values

    put(sample.cells, seen)
    project = Projection(
        side.features,
        every[:, embedded.features],
        np.ones(len(side.features), np.float32),
        "open" if sample.has_peaks else "root",
        embedded.loadings,
        torch.zeros_like(embedded.loadings[0]),
    ).of(side.features, runtime)
    others = np.setdiff1d(np.arange(len(labels)), sample.cells)
    for chunk in runtime.track(chunks(Query(side), others), "Checking the reference"):
        points, depth = project(side.counts.rows(chunk))
        points, cells = points[depth > 0], chunk[(depth > 0).cpu().numpy()]
        batches = None if side.batches is None else side.batches[cells]
        put(cells, judge(unit_rows(points) if sample.has_peaks else points, runtime.index(labels[cells]), batches))
    return opinions
