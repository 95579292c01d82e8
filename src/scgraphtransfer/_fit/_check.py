"""Label a reference from itself, each cell as if it had been left out, and compare with the labels that it has.

`check_reference` reports what is found, and a transfer acts on it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from .._align import Mixture, cleaned_labels, label_log_likelihoods, mixed_classes
from .._embed import Projection
from .._linalg import one_hot, unit_rows
from .._match import Integers, Peaks, examples
from .._read import Query, Side, chunks
from .._recipe import Recipe
from .._runtime import Runtime
from ._placement import Placement
from ._reference import Embedded, Embedder, Sample, embedder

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

MIN_GAP = 5.0
"""Between only two types, honest confusion looks like random errors, and cleaning them would invent a difference.

So it is trusted only if it leaves the two this many standard deviations apart.
"""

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


def checked_reference(
    sample: Sample, classes: pd.Index, query: csr_array | None, recipe: Recipe, runtime: Runtime
) -> tuple[Sample, Embedded, list[str]]:
    """Embed a sample without its wrong labels and its classes that are no type. Also say what was changed."""
    embed = embedder(sample, query, recipe, runtime)
    embedded = embed(sample.labels)
    notes: list[str] = []
    if not recipe.clean_labels:
        return sample, embedded, notes
    if cleaned := _without_noise(sample, embedded, embed, runtime):
        cleaned, _, seen = _judged(sample, cleaned, embed, runtime)
        given, labels = sample.labels, _corrected(sample, seen, cleaned.labels)
        notes.append(
            f"{np.mean(labels != given):.0%} of its labels contradict their cells' counts, and were corrected for this "
            "transfer; `sgt.tl.check_reference` lists such cells"
        )
        # A type that keeps none of its own cells has drifted to a state of another type, and would take its cells.
        kept = np.unique(given[labels == given])
        if len(lost := np.setdiff1d(given, kept)):
            notes.append(f"no cell of {examples(classes[lost], 10)} can be told from those errors, so none is found")
        sample = replace(sample, labels=labels).take(np.flatnonzero(np.isin(labels, kept)))
        embedded = embedder(sample, query, recipe, runtime)(sample.labels)
    if mixed := mixed_classes(embedded.points, runtime.index(sample.labels), sample.n_types):
        sample = sample.take(np.flatnonzero(~np.isin(sample.labels, mixed)))
        embedded = embedder(sample, query, recipe, runtime)(sample.labels)
        notes.append(
            f"the cells of {examples(classes[mixed], 10)} are a mixture of its other types, so they count as "
            "unlabelled, and no cell gets their label"
        )
    return sample, embedded, notes


def _without_noise(sample: Sample, embedded: Embedded, embed: Embedder, runtime: Runtime) -> Embedded | None:
    """Embed again under a first guess of the true labels, if so many are wrong that they blur the types."""
    cleaned = cleaned_labels(embedded.points, runtime.index(sample.labels), sample.n_types)
    if cleaned is None:
        return None
    again = embed(cleaned.cpu().numpy())
    if sample.n_types > 2:
        return again
    types = Mixture.of(again.points, one_hot(cleaned, 2))
    return again if ((types.centres[0] - types.centres[1]) @ types.whitening).norm() >= MIN_GAP else None


def _judged(sample: Sample, embedded: Embedded, embed: Embedder, runtime: Runtime) -> tuple[Embedded, _Judge, Opinions]:
    """Describe the types and judge the labels in turn."""
    corrected = embedded.labels
    for ridge in RIDGES:
        if not np.array_equal(corrected, embedded.labels):
            embedded = embed(corrected)
        judge = _Judge.fit(embedded, sample, ridge, runtime)
        seen = judge(embedded.points, runtime.index(sample.labels), sample.batches)
        corrected = _corrected(sample, seen, corrected)
    return embedded, judge, seen


def _corrected(sample: Sample, seen: Opinions, earlier: Integers) -> Integers:
    """Take the suggestions. A type that they would leave without a cell keeps its `earlier` ones."""
    labels = np.where(seen.mislabelled, seen.suggested, sample.labels)
    while (emptied := ~np.isin(earlier, labels)).any():
        labels = np.where(emptied, earlier, labels)
    return labels


def judge_reference(side: Side, labels: Integers, n_types: int, limit: int | None, runtime: Runtime) -> Opinions:
    """Describe the types by up to `limit` cells, and judge all cells. A label of -1 is missing."""
    recipe = Recipe.tuned("atac" if isinstance(side.features, Peaks) else "rna")
    every = eye_array(len(side.features), dtype=np.float32, format="csr")
    sample = Sample.draw(side, labels, n_types, every, limit, runtime)

    embed = embedder(sample, None, recipe, runtime)
    embedded = embed(sample.labels)
    embedded, judge, seen = _judged(
        sample, _without_noise(sample, embedded, embed, runtime) or embedded, embed, runtime
    )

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
