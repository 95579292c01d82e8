"""Bring the outline of a model in an earlier format up to date."""

from typing import Any

import torch

from .._align import Alignment, BatchAligner, Mixture
from .._embed import Cells
from ._tree import Node, put_together, take_apart


def migrate(model: Node, arrays: list[Any], format_version: int) -> None:
    """Change the outline in place, and append the arrays that it then needs."""
    if format_version == 1:
        for branch in model["fields"]["_branches"]["items"]:
            _from_format_1(branch["fields"], arrays)


def _from_format_1(branch: dict[str, Node], arrays: list[Any]) -> None:
    """Format 1 has no markers, and none can be recovered. In place of an aligner it has a mixture of the landmarks."""

    def stored(value: object) -> Node:
        node, more = take_apart(value, first=len(arrays))
        arrays.extend(more)
        return node

    del branch["peaks"], branch["peak_weights"]
    branch["recipe"]["fields"]["marker_weight"] = 0.0
    depth = put_together(branch["landmarks"]["fields"]["depth"], arrays, torch.Tensor)
    # Equal numbers of features leave every landmark informative.
    missing = {"marker_fit": torch.zeros_like(depth[:, None]), "n_features": torch.ones_like(depth)}
    branch["landmarks"]["fields"] |= {name: stored(values) for name, values in missing.items()}
    alignment = branch["alignment"]["fields"]
    alignment["middle"] = stored(put_together(alignment["mixture"], arrays, Mixture).centres.mean(0))

    landmarks = put_together(branch["landmarks"], arrays, Cells)
    memberships = put_together(branch.pop("shift")["fields"]["mixture"], arrays, Mixture).probabilities(
        landmarks.points
    )
    mixture = put_together(branch["alignment"], arrays, Alignment).mixture
    sizes = put_together(branch["reference_sizes"], arrays, torch.Tensor)
    branch["aligner"] = stored(BatchAligner.fit(landmarks, memberships, mixture, sizes.float(), marker_weight=0.0))
    branch["authority"], branch["profiles"] = 1.0, None
    branch["composition"] = stored(memberships.mean(0))
