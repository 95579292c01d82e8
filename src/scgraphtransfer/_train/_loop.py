"""The training loop."""

import math
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor

from .._recipe import Recipe
from .._runtime import Runtime

PATIENCE = 10
"""Training stops when the validation loss is above its mean over this many earlier steps."""


def optimise(
    parameters: list[Tensor], losses: Callable[[], dict[str, Tensor]], recipe: Recipe, runtime: Runtime
) -> dict[str, list[float]]:
    """Minimise the losses, each weighted by the recipe's `<name>_weight`, and return their history.

    A loss named "validation" is not minimised, but stops training early.
    """
    optimiser = torch.optim.Adam(parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, foreach=True)
    history = defaultdict(list)
    for step in runtime.track(range(recipe.n_steps), "Training"):
        if period := recipe.restart_period:
            optimiser.param_groups[0]["lr"] = (
                recipe.learning_rate * (1 + math.cos(math.pi * (step % period) / period)) / 2
            )
        with torch.enable_grad():
            current = losses()
            terms = [getattr(recipe, f"{name}_weight") * loss for name, loss in current.items() if name != "validation"]
            total = torch.stack(terms).sum()
        for name, loss in current.items():
            history[name].append(loss.detach())
        if "validation" in current and step > PATIENCE:
            *earlier, latest = history["validation"][-PATIENCE - 1 :]
            if latest > torch.stack(earlier).mean():
                break
        optimiser.zero_grad()
        total.backward()
        optimiser.step()
    for parameter in parameters:
        parameter.requires_grad_(False).grad = None
    return {name: torch.stack(values).tolist() for name, values in history.items()}
