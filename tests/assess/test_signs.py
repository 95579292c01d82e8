import numpy as np
import pytest
import torch

from scgraphtransfer._align import Batch, Expectation, Mixture
from scgraphtransfer._assess import ACCESSIBILITY, EXPRESSION, WITHOUT_GENES, Comparison, Survey, Yardstick, cell_signs
from scgraphtransfer._graph import cell_graph

CENTRES = 8 * torch.eye(4, 10)
EXPECTED = Expectation(CENTRES, torch.eye(10), torch.full((4,), 100.0))
LABELS = np.arange(400) % 4


def yardstick_of(centres, slope=1.0):
    return Yardstick.fit(Mixture(centres, torch.eye(10), torch.zeros(4)), EXPECTED, slope, 1.0)


def fitted_yardstick(centres, slope=1.0):
    return yardstick_of(centres, slope).for_batch(np.zeros((4, 10)), np.full(4, 0.25), np.full(4, 100))


@pytest.fixture
def signs_of(prediction_of):
    """Measure cells that lie around the given places and are labelled by `LABELS`."""

    def signs_of(places, offset=0, **fields):
        points = places + torch.randn(places.shape, generator=torch.Generator().manual_seed(0))
        prediction = prediction_of(0.01 + 0.96 * np.eye(4)[LABELS], shared=points, position=points, **fields)
        graph, sizes = cell_graph(points, 10), np.full(4, 100)
        batch = Batch(Mixture.of(points, torch.eye(4)[LABELS]), torch.zeros(4, 10) + offset, torch.full((4,), 0.25))
        return cell_signs(
            Survey(prediction, graph, [np.arange(400)]), yardstick_of(CENTRES), [batch], sizes, smooth=True
        )

    return signs_of


def test_the_yardstick_follows_a_shift_and_a_slope_but_not_one_type():
    moved = fitted_yardstick(0.5 * CENTRES + 3, slope=0.5)
    np.testing.assert_allclose(moved.middle + moved.contrasts, moved.centres, atol=1e-4)
    strayed = fitted_yardstick(torch.cat([CENTRES[:3], 8 * torch.eye(10)[9:]]))
    misses = np.linalg.norm(strayed.middle + strayed.contrasts - strayed.centres, axis=1)
    assert misses[3] > 1.5 * misses[:3].max()


def test_cells_that_point_away_from_their_type_stand_out(signs_of):
    places, new = CENTRES[LABELS], (LABELS == 0) & (np.arange(400) < 120)
    places[new] = 0.5 * CENTRES[0] + 8 * torch.eye(10)[9]
    signs = signs_of(places)
    for name in ("faintness", "split"):
        assert signs[name][new].min() > np.quantile(signs[name][~new], 0.95), name


def test_a_cell_between_two_types_leans(signs_of):
    places = CENTRES[LABELS]
    places[0] = 0.55 * CENTRES[0] + 0.45 * CENTRES[1]
    assert signs_of(places)["lean"].argmax() == 0


def test_a_sample_without_the_types_fits_worse(signs_of):
    good, bad = signs_of(CENTRES[LABELS]), signs_of(CENTRES.mean(0).expand(400, -1))
    assert good["sample_retention"].min() > 0.9 > 0.3 > bad["sample_retention"].max()
    assert (good["sample_misfit"] < bad["sample_misfit"] - 1).all()
    assert (good["separation"] > bad["separation"] + 1).all()


def test_removing_a_batch_does_not_hide_its_misfit(signs_of):
    moved_into_place = signs_of(CENTRES[LABELS], offset=CENTRES.mean(0) - CENTRES)
    assert moved_into_place["sample_retention"].max() < 0.3


@pytest.mark.parametrize("calibration", [EXPRESSION, ACCESSIBILITY, WITHOUT_GENES])
@pytest.mark.parametrize("depth", [0, 500])
def test_every_weight_has_a_finite_sign_even_without_counts(signs_of, calibration, depth):
    signs = signs_of(CENTRES[LABELS], depth=np.full(400, depth))
    of_genes = () if calibration is WITHOUT_GENES else Comparison.SIGNS
    assert set().union(*calibration.new, *calibration.wrong, *calibration.doublet) <= {"bias", *signs, *of_genes}
    assert all(np.isfinite(values).all() for values in signs.values())
