import numpy as np
import pytest
import torch

from scgraphtransfer import Recipe
from scgraphtransfer._runtime import Runtime
from scgraphtransfer._train._loop import PATIENCE, optimise
from scgraphtransfer._train._scgcn import _split


def descend(losses, **settings):
    """Optimise one number from zero. On a constant slope, each of Adam's steps is as long as its step size."""
    position = torch.zeros((), requires_grad=True)
    recipe = Recipe(learning_rate=0.1, weight_decay=0, classification_weight=1).replace(**settings)
    history = optimise([position], lambda: losses(position), recipe, Runtime.start(device="cpu", backend="torch"))
    return position, history


def test_the_step_size_is_constant_and_the_weights_end_frozen():
    position, history = descend(lambda x: {"classification": x + 0}, n_steps=5, restart_period=None)
    np.testing.assert_allclose(history["classification"], -0.1 * np.arange(5), atol=1e-6)
    assert not position.requires_grad
    assert position.grad is None


def test_the_step_size_follows_a_cosine_and_restarts():
    _, history = descend(lambda x: {"classification": x + 0}, n_steps=9, restart_period=4)
    np.testing.assert_allclose(-np.diff(history["classification"]), [0.1, 0.08536, 0.05, 0.01464] * 2, atol=1e-5)


def test_losses_are_weighted_by_the_recipe_and_recorded_unweighted():
    position, history = descend(lambda x: {"classification": x**2, "kl": (x - 1) ** 2}, n_steps=200, kl_weight=3)
    assert position.item() == pytest.approx(0.75, abs=1e-3)
    assert history["kl"][0] == 1


@pytest.mark.parametrize(
    ("validation", "n_steps"),
    [
        pytest.param(np.arange(40), PATIENCE + 2, id="rising, but not before the patience is used"),
        pytest.param(-np.arange(40), 40, id="falling"),
        pytest.param(np.r_[-np.arange(20), -15, -np.arange(21, 40)], 40, id="a rise that stays under the mean"),
        pytest.param(np.r_[-np.arange(20), -14, -np.arange(21, 40)], 21, id="a rise above the mean"),
    ],
)
def test_training_stops_when_the_validation_loss_is_above_its_recent_mean(validation, n_steps):
    values = iter(torch.as_tensor(validation, dtype=torch.float32))
    _, history = descend(lambda x: {"classification": x + 0, "validation": next(values)}, n_steps=40)
    assert len(history["validation"]) == n_steps


def test_the_validation_loss_is_not_minimised():
    position, _ = descend(lambda x: {"classification": x + 0, "validation": -5 * x}, n_steps=3, restart_period=None)
    assert position.item() == pytest.approx(-0.3)


def test_held_out_cells_are_not_trained_on_and_every_type_keeps_a_cell():
    labels = torch.tensor([0] * 100 + [1] * 2 + [2])
    training, validation = _split(labels, 0.1, torch.Generator().manual_seed(0))
    assert training[training >= 0].bincount().tolist() == [81, 1, 1]
    assert validation[validation >= 0].bincount().tolist() == [9, 1]
    assert not ((training >= 0) & (validation >= 0)).any()
