from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array

from scgraphtransfer._assess import Comparison, Groups, Profiles, divide
from scgraphtransfer._embed import Moments

N_TYPES, N_GENES = 5, 300
RATES = 0.3 + 6 * (np.arange(N_GENES) // 20 == np.arange(N_TYPES + 1)[:, None])
"""Each type has 20 markers. The reference lacks the last."""
LABELS = np.arange(500) % N_TYPES


def cells_of(types, platform=1.0, depth=1.0):
    counts = np.random.default_rng(len(types)).poisson(depth * platform * RATES[types])
    return (counts / depth).astype(np.float32)


def groups_of(values, labels):
    return Groups.of(divide(values, labels), labels, csr_array(values))


@pytest.fixture
def profiles():
    values = cells_of(LABELS[:400])
    moments = Moments.of(csr_array(values), LABELS[:400], N_TYPES)
    names = np.arange(N_GENES).astype(str)
    return Profiles.of(
        csr_array(values), moments, LABELS[:400], values, eye_array(N_GENES, format="csr"), names, is_activity=False
    )


def signs_of(profiles, values, labels):
    signs = Comparison(profiles, groups_of(values, labels)).signs()[divide(values, labels)]
    return dict(zip(Comparison.SIGNS, signs.T, strict=True))


def test_groups_are_small_and_of_one_label_and_keep_a_rare_type_apart():
    types = np.where(np.arange(500) < 60, np.where(LABELS == 0, 5, LABELS), LABELS)
    labels = np.where(np.arange(500) == 499, -1, LABELS)
    groups = divide(cells_of(types), labels)
    assert groups[-1] == -1
    assert np.bincount(groups[:-1]).max() < 40
    assert all(len(set(types[groups == group])) == 1 for group in range(groups.max() + 1))


def test_a_larger_sample_gets_no_more_groups():
    points = np.random.default_rng(0).normal(size=(40_000, 5))
    small, large = (divide(points[:n], np.zeros(n, int)).max() for n in (4000, 40_000))
    assert large < 1.3 * small


def test_a_new_type_under_a_known_label_stands_out_on_any_platform(profiles):
    new = (LABELS == 0) & (np.arange(500) < 200)
    platform = np.random.default_rng(0).lognormal(0, 0.5, N_GENES)
    signs = signs_of(profiles, cells_of(np.where(new, 5, LABELS), platform), LABELS)
    for name in ("residual", "distance", "gained", "lost"):
        assert signs[name][new].min() > signs[name][~new].max(), name
    for name in ("markers_kept", "weakest_markers", "own_markers", "direction"):
        assert signs[name][new].max() < signs[name][~new].min(), name


def test_the_noise_of_shallow_cells_is_not_taken_for_a_new_type(profiles):
    new = (LABELS == 0) & (np.arange(500) < 200)
    shallow = signs_of(profiles, cells_of(LABELS, depth=0.1), LABELS)
    deep = signs_of(profiles, cells_of(np.where(new, 5, LABELS), depth=10), LABELS)
    for name in ("residual", "gained", "lost"):
        assert shallow[name].max() < deep[name][new].min(), name


def test_a_sample_of_one_label_is_measured_against_the_fitted_one(profiles):
    remembering = replace(profiles, precedent=Comparison(profiles, groups_of(cells_of(LABELS), LABELS)).precedent())
    known, new = (signs_of(remembering, cells_of(np.full(100, kind)), np.zeros(100, int)) for kind in (0, 5))
    assert new["markers_kept"].max() < -0.5 < known["markers_kept"].min()
    assert new["residual"].min() > known["residual"].max() + 1


def test_genes_that_an_assay_lacks_do_not_count_against_a_type(profiles):
    values = cells_of(LABELS)
    values[:, :10] = 0
    assert signs_of(profiles, values, LABELS)["own_markers"][LABELS == 0].min() > 0.8
