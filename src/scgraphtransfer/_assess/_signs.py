"""The signs that a label is wrong, or that a cell is of a new type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from .._align import Batch
from .._linalg import row_sums, with_values
from .._match import Integers, merging
from ._comparison import GOOD_FIT, ONE_LABEL, Comparison
from ._groups import Groups, divide
from ._prediction import Floats, Prediction
from ._profiles import Profiles
from ._yardstick import Yardstick

Signs = dict[str, Floats]
"""A value for each cell. Some are the same throughout a batch."""

SMALL_BATCH = 100
"""A batch of this many cells takes half of its depth and separation from the whole query, as its own are noisy."""

CORE_POWER = 3
"""A type's core is the mean of its cells, weighted by their misfit to minus this power."""

MIN_EXTENT = 0.5
"""A batch is taken to spread by at least this share of the variance between the types."""

CLEAR = 1.5
"""Types are as clear as matters if the logarithm of the whole variance over that within them is this much."""

MAX_GROWTH = 7.5
"""A type that is this many times commoner than in the reference is as suspect as any. Tumours grow far more."""

SORTED_REST = 0.25
"""A label that leaves less than this share to the others looks sorted, and so its own share says less and less."""

LEAN_CELLS = (5, 1000)
"""A doublet's two types each need more cells than the first, and about the second are used to place them."""

LEAN_RIDGE = 0.1
"""Added to a type's covariance, as a share of its mean variance. A type of few cells gets more."""

LEAN_FLOOR = 0.1
"""A type's cells are taken to scatter by at least this share of the distance to another type."""


@dataclass(frozen=True, eq=False)
class Survey:
    """A labelled query, with each cell's neighbours and its group. One cell is too noisy to tell much."""

    prediction: Prediction
    cell_graph: csr_array
    batches: list[Integers]
    """The rows of each."""

    @cached_property
    def links(self) -> csr_array:
        """From each cell to itself, and to its neighbours that have counts."""
        graph, counted = self.cell_graph, self.prediction.depth > 0
        return with_values(graph, counted[graph.indices]) + eye_array(len(counted), dtype=np.float32, format="csr")

    @cached_property
    def around(self) -> csr_array:
        """Averages over each cell's neighbourhood."""
        return _averaging(self.links)

    @cached_property
    def votes(self) -> Floats:
        """The probabilities of each neighbourhood."""
        return self.around @ self.prediction.probabilities

    @cached_property
    def types(self) -> Integers:
        """The likeliest type of each neighbourhood."""
        return self.votes.argmax(1)

    @cached_property
    def groups(self) -> Integers:
        """Each cell's group, numbered from 0 within its batch, or -1 if it has no counts."""
        groups, types = np.empty(len(self.types), int), np.where(self.prediction.depth > 0, self.types, -1)
        for rows in self.batches:
            groups[rows] = divide(self.prediction.position[rows], types[rows])
        return groups

    def shares(self, rows: Integers | slice = slice(None)) -> Floats:
        """Find each type's share of some cells, among those with counts."""
        counted = self.prediction.depth[rows] > 0
        return np.bincount(self.types[rows], counted, self.votes.shape[1]) / counted.sum().clip(min=1)


def cell_signs(survey: Survey, yardstick: Yardstick, aligned: list[Batch], sizes: Integers, *, smooth: bool) -> Signs:
    """Measure cells in the coordinates that they share with the reference, which has `sizes` cells of each type.

    With `smooth`, a cell's place is that of its neighbourhood. It is judged where it was before its batch was removed,
    as that would hide a misfit. Bounds keep each sign within the range on which its weight was fitted.
    """
    prediction, around, types, shares = survey.prediction, survey.around, survey.types, survey.shares()
    anchors = around @ prediction.anchors
    own_anchors = np.take_along_axis(anchors, prediction.probabilities.argmax(1)[:, None], 1)[:, 0]
    growth = ((shares + 0.01) / (sizes / sizes.sum() + 0.01)).clip(max=MAX_GROWTH)
    excess_shares = np.log(growth) * ((1 - shares) / SORTED_REST).clip(max=1)
    signs = {
        # How far the network, the anchors, the neighbours and the markers each back the label.
        "certainty": _log_odds(prediction.probabilities.max(1)),
        "anchor_vote": _log_odds((own_anchors + 0.02) / (anchors.sum(1) + 0.04)),
        "disagreement": around @ np.log(1.01 - survey.votes.max(1)),
        "marker_lead": np.arcsinh(prediction.marker_lead / 0.03),
        # A new type has few anchors, and often swells a type that is rare in the reference.
        "anchors": np.log(around @ anchors.sum(1) / yardstick.anchor_supply + 0.07),
        "excess_share": around @ excess_shares[types],
        # A doublet lies between two types.
        "lean": _lean(prediction.shared @ yardstick.to_unit, types),
    }
    points = around @ prediction.shared if smooth else prediction.shared
    for rows, batch in zip(survey.batches, aligned, strict=True):
        offsets = batch.offsets[:, : points.shape[1]].cpu().numpy()
        ours = yardstick.for_batch(offsets, batch.shares.cpu().numpy(), sizes)
        places = (points[rows] + offsets[types[rows]]) @ ours.to_unit
        for name, values in _of_a_batch(survey, rows, places, ours).items():
            signs.setdefault(name, np.zeros(len(points), np.float32))[rows] = values
    for name in ("separation", "sample_depth") if len(aligned) > 1 else ():
        average = signs[name].mean()
        for rows in survey.batches:
            signs[name][rows] += (average - signs[name][rows]) * SMALL_BATCH / (SMALL_BATCH + len(rows))
    return signs


def gene_signs(survey: Survey, profiles: Profiles, read: Integers, values: csr_array) -> Signs:
    """Check the groups of each batch against their types' genes, given the `values` of the cells that were `read`."""
    signs = np.zeros((len(survey.groups), len(Comparison.SIGNS)), np.float32)
    places = np.full(len(signs), -1)
    places[read] = np.arange(len(read))
    for batch in survey.batches:
        if len(rows := batch[survey.groups[batch] >= 0]):
            some = np.flatnonzero(places[rows] >= 0)
            groups = Groups.of(survey.groups[rows], survey.types[rows], values[places[rows[some]]], some)
            signs[rows] = Comparison(profiles, groups).signs()[survey.groups[rows]]
    return dict(zip(Comparison.SIGNS, (survey.around @ signs).T, strict=True))


def _of_a_batch(
    survey: Survey, rows: Integers, points: Floats, yardstick: Yardstick
) -> dict[str, Floats | np.floating]:
    types, depth = survey.types[rows], survey.prediction.depth[rows]
    counted = depth > 0 if depth.any() else depth == 0
    around = survey.around if len(survey.batches) == 1 else _averaging(survey.links[rows][:, rows])

    length = np.linalg.norm(yardstick.contrasts, axis=1) + 1e-12
    directions = (yardstick.contrasts / length[:, None])[types]
    along, misfit = _along(points - yardstick.middle, directions)
    retention = np.minimum(along / length[types], 1.2)

    weights = merging(types, len(length)).T * (counted * np.exp(-CORE_POWER * misfit))
    cores = (weights @ points / (weights.sum(1)[:, None] + 1e-20)).astype(np.float32)
    variance = _squares(points - counted @ points / counted.sum())[counted].mean() + 1e-20
    separation = np.log(variance / (_squares(points - yardstick.centres[types])[counted].mean() + 1e-20) + 1e-3)
    # A few cells, or those of one type, spread far less than the reference's types do.
    extent = np.maximum(variance, MIN_EXTENT * np.square(length).mean())
    usual_depth = pd.Series(depth).where(counted).groupby(types).transform("median").fillna(0).to_numpy()
    return {
        # How much less far the cell goes toward its type than the best-fitting cells go toward theirs.
        "faintness": np.quantile(retention[counted], GOOD_FIT) - around @ retention,
        # How far the cell is from the best-fitting cells with its label.
        "split": around @ np.log(np.sqrt(_squares(points - cores[types]) / extent).clip(max=3) + 0.05),
        # A doublet has more counts than the other cells of its type.
        "excess_depth": np.log((depth + 1) / (usual_depth + 1)).clip(-1, 1),
        "sample_depth": np.log1p(depth[counted].clip(max=1000)).mean(),
        "sample_misfit": _along(points - yardstick.origin, directions)[1][counted].mean(),
        "sample_retention": retention[counted].mean(),
        # How nearly the sample is of one type, and how clearly it falls into types. One type counts as clear.
        "purity": (purity := np.square(survey.shares(rows)).sum()),
        "separation": np.interp(purity, ONE_LABEL, (np.clip(separation, 0, CLEAR), CLEAR)),
    }


def _lean(points: Floats, types: Integers) -> Floats:
    """Find how many standard deviations each cell lies from the others of its type toward another type."""
    rows = [np.flatnonzero(types == label) for label in np.flatnonzero(np.bincount(types) > LEAN_CELLS[0])]
    samples = [points[cells[:: len(cells) // LEAN_CELLS[1] + 1]] for cells in rows]
    centres, lean = np.array([np.median(sample, 0) for sample in samples]), np.zeros(len(points), np.float32)
    for cells, sample, centre in zip(rows, samples, centres, strict=True):
        # A type's own cells show where they hardly vary, as in the other type's markers. Such directions tell the most.
        offsets, others = (sample - centre).astype(float), (centres - centre).T
        scatter = offsets.T @ offsets
        ridge = (LEAN_RIDGE / len(scatter) + 2 / len(sample)) * scatter.trace() + 1e-20
        axes = np.linalg.solve(scatter + ridge * np.eye(len(scatter)), others)
        axes /= (others * axes).sum(0) + 1e-20
        deviations = 1.5 * np.median(np.abs(offsets @ axes), 0)
        lean[cells] = ((points[cells] - centre) @ (axes / deviations.clip(min=LEAN_FLOOR))).max(1)
    return lean.clip(max=6)


def _averaging(links: csr_array) -> csr_array:
    return with_values(links, links.data, 1 / row_sums(links))


def _log_odds(shares: Floats) -> Floats:
    return np.log((shares + 1e-3) / (1.001 - shares))


def _along(offsets: Floats, directions: Floats) -> tuple[Floats, Floats]:
    """Find how far each offset goes in its direction, and the logarithm of one less their cosine."""
    along = np.einsum("ij,ij->i", offsets, directions)
    return along, np.log(1.01 - along / np.sqrt(_squares(offsets) + 1e-20))


def _squares(offsets: Floats) -> Floats:
    return np.einsum("ij,ij->i", offsets, offsets)
