import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch.testing import assert_close

from scgraphtransfer import Recipe
from scgraphtransfer._align import (
    BatchAligner,
    Expectation,
    Mixture,
    authority,
    cleaned_labels,
    fit_mixture,
    fit_studies,
    mixed_classes,
    within_covariance,
)
from scgraphtransfer._align._cleaning import noise_rate

TYPES = torch.eye(5)


def share(matches):
    return float(matches.float().mean())


def no_markers(points):
    return torch.zeros(len(points), 5)


def markers_for(labels, lead=0.2):
    return lead * TYPES[labels]


def test_a_mixture_of_known_types_is_linear_discriminant_analysis(draw):
    points, labels = draw(200, 100, 50, 50, 20)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(points.numpy(), labels.numpy())
    found = Mixture.of(points, TYPES[labels], ridge=0).probabilities(points / 3)
    np.testing.assert_allclose(found, expected.predict_proba(points.numpy() / 3), atol=2e-3)


def test_the_density_is_gaussian_up_to_one_constant(draw):
    points, labels = draw(50, 40, 30, 20, 10)
    for ridge in (0.1, 3):
        mixture = Mixture.of(points, TYPES[labels], ridge)
        precision = mixture.whitening @ mixture.whitening.T
        types = torch.distributions.MultivariateNormal(mixture.centres, precision_matrix=precision)
        expected = (types.log_prob(points[:, None]) + mixture.log_shares).logsumexp(1)
        assert_close(mixture.log_density(points) - 4 * np.log(2 * np.pi), expected, atol=1e-3, rtol=0)


def test_the_covariance_weighs_each_cell_about_each_centre(draw, centres, runtime):
    points, memberships = draw(30, 30)[0], runtime.normal(60, 5).softmax(1)
    offsets = points[:, None] - centres
    expected = torch.einsum("ct,cti,ctj->ij", memberships, offsets, offsets) / 60
    assert_close(within_covariance(points, memberships, centres), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("sizes", [(100,) * 5, (10, 10, 30, 50, 600), (0, 0, 300, 200, 0), (0, 400, 0, 0, 0)])
def test_types_are_found_in_a_shifted_query_of_any_composition(draw, centres, sizes):
    points, labels = draw(*sizes)
    expected = Expectation(centres, torch.eye(8), torch.tensor([500.0, 100, 100, 50, 50]))
    mixture, probabilities = fit_mixture(0.8 * points + 0.7, no_markers(points), expected, Recipe(marker_weight=0))
    assert share(probabilities.argmax(1) == labels) > 0.97
    largest = int(np.argmax(sizes))
    assert (mixture.centres[largest] - (0.8 * centres[largest] + 0.7)).norm() < 1


def test_a_shift_does_not_turn_one_type_into_another(draw, centres):
    points, labels = draw(300)
    points += centres[1] - centres[0]
    expected = Expectation(centres, torch.eye(8), torch.full((5,), 100.0))
    blind, guided = (
        fit_mixture(points, markers_for(labels), expected, Recipe(marker_weight=weight))[1].argmax(1)
        for weight in (0, Recipe().marker_weight)
    )
    assert share(blind == 1) > 0.97
    assert share(guided == 0) > 0.97


def test_a_slight_tilt_of_the_markers_is_overruled(draw, centres):
    points, labels = draw(300, 100, 100, 100, 100)
    tilted = markers_for(labels) + 0.22 * markers_for(torch.ones_like(labels), 1) * (labels == 0)[:, None]
    assert share(tilted.argmax(1) == labels) < 0.6
    expected = Expectation(centres, torch.eye(8), torch.full((5,), 100.0))
    assert share(fit_mixture(points, tilted, expected, Recipe())[1].argmax(1) == labels) > 0.97


def test_the_mixture_has_authority_only_where_types_have_moved(draw, centres):
    points, labels = draw(*[40] * 5)
    expected = Expectation(centres, torch.eye(8), torch.full((5,), 100.0))
    assert authority(points, TYPES[labels], expected) < 0.01
    assert authority(points + 10, TYPES[labels], expected) > 0.95


def test_two_studies_are_found_without_a_key(draw, centres):
    points, labels = draw(300, 0, 300, 300)
    # The second study's first type lies where the reference has its second, and the markers cannot tell those apart.
    points += (torch.arange(len(points)) % 2)[:, None] * (centres[1] - centres[0] + 6 * torch.eye(8)[7])
    fit = markers_for(labels)
    fit[:, 1] = 0.99 * fit[:, 0]
    expected = Expectation(centres, torch.eye(8), torch.tensor([500.0, 50, 500, 500, 50]))
    as_one, as_two = (fitter(points, fit, expected, Recipe())[1].argmax(1) for fitter in (fit_mixture, fit_studies))
    assert share(as_one == labels) < 0.9
    assert share(as_two == labels) > 0.97


@pytest.fixture
def aligner(draw, cells_at):
    points, labels = draw(*[300] * 5)
    mixture = Mixture.of(points, TYPES[labels])
    cells = cells_at(points, marker_fit=markers_for(labels))
    return BatchAligner.fit(cells, TYPES[labels], mixture, torch.full((5,), 100.0), Recipe().marker_weight)


def test_a_change_of_composition_is_no_shift(draw, cells_at, aligner):
    points, labels = draw(0, 450, 50)
    batch = aligner.align(cells_at(points, marker_fit=markers_for(labels)))
    assert (batch.shares @ batch.offsets).norm() < 0.2
    assert_close(batch.shares, TYPES[labels].mean(0), atol=0.02, rtol=0)


@pytest.mark.parametrize("sizes", [(400, 100), (0, 0, 300)])
def test_a_batch_is_moved_back_whatever_it_is_made_of(draw, cells_at, centres, aligner, runtime, sizes):
    points, labels = draw(*sizes)
    cells = cells_at(points + centres[1] - centres[0], marker_fit=markers_for(labels))
    moved = aligner.remove(cells, np.zeros(len(cells), int), [aligner.align(cells)], runtime).points
    assert share(torch.cdist(moved, centres).argmin(1) == labels) > 0.9


def test_a_mixed_class_is_told_from_a_type_between_others(draw, centres, runtime):
    points, labels = draw(300, 300, 300, 300)
    between = centres[:4].mean(0) + runtime.normal(200, 8)
    assert mixed_classes(torch.cat([points, between]), torch.cat([labels, torch.full((200,), 4)]), 5) == []
    labels[::4] = 4
    assert mixed_classes(points, labels, 5) == [4]


def test_cleaning_keeps_a_tiny_type_that_got_no_errors(draw):
    points, labels = draw(300, 300, 300, 300, 2)
    labels[:1200:3] = torch.arange(400) % 4
    points[-2:] = points[:2]
    assert (cleaned_labels(points, labels, 5)[-2:] == 4).all()


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_random_errors_are_measured_and_corrected(draw, rate):
    points, labels = draw(*[300] * 5)
    rng = np.random.default_rng(0)
    given = (labels + torch.tensor((rng.random(1500) < rate) * rng.integers(1, 5, 1500))) % 5
    assert noise_rate(labels, given, 5) == pytest.approx(rate, abs=0.05)
    assert share(cleaned_labels(points, given, 5) == labels) > 0.98


def test_confusion_between_two_relatives_is_left_alone(draw):
    points, labels = draw(600, 0, 200, 200, 200)
    labels[:300] = 1
    assert cleaned_labels(points, labels, 5) is None
