"""The model that users hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from ._model import Branch


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted transfer, which labels further cells without the reference.

    It comes from :func:`scgraphtransfer.tl.fit` or :meth:`load`, and goes to :func:`scgraphtransfer.tl.predict`. It
    holds feature maps, network weights, and the coordinates of a bounded number of cells of both sides.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> model = sgt.tl.fit(mouse, human)
    >>> model.save("pancreas.sgt")
    >>> sgt.tl.predict(mouse, sgt.Model.load("pancreas.sgt"))
    """

    classes: pd.Index
    """The reference's cell types."""
    colors: list[str] | None
    """Their colours, if the reference had any."""
    params: dict[str, Any]
    """The options of the fit, as they were resolved."""
    history: dict[str, list[float]]
    """Each loss at each step of training."""
    notes: dict[str, str]
    """What was chosen in reading and matching the two sides."""
    run_id: str
    """A digest of the inputs and settings."""
    _branches: list[Branch]

    def __repr__(self) -> str:
        return f"Model of {len(self.classes)} types, by {self.params['method']} (run {self.run_id})"
