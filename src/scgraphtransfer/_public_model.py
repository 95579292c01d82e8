"""The model that users hold."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

if TYPE_CHECKING:
    from ._model import Branch


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted transfer, which labels further cells without the reference.

    It comes from :func:`scgraphtransfer.tl.fit` or :meth:`load`, and goes to :func:`scgraphtransfer.tl.predict`. It
    holds feature maps, marker profiles, network weights, and the coordinates of a bounded number of cells of both
    sides, all on the CPU.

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

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file of plain arrays and JSON.

        Parameters
        ----------
        path
            The file, to which no suffix is added. One that exists is replaced once the new one is complete.

        Examples
        --------
        >>> human, mouse = sgt.datasets.pancreas()
        >>> sgt.tl.fit(mouse, human).save("pancreas.sgt")
        """
        from ._model import write_model

        write_model(self, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a saved model. No code from the file is run.

        Parameters
        ----------
        path
            A file written by :meth:`save`, in this version or an earlier one.

        Returns
        -------
        The model, on the CPU.

        Raises
        ------
        ValueError
            If the file is damaged, is not a model, or has the format of a newer version.

        Examples
        --------
        >>> human, mouse = sgt.datasets.pancreas()
        >>> sgt.tl.fit(mouse, human).save("pancreas.sgt")
        >>> model = sgt.Model.load("pancreas.sgt")
        """
        from ._model import read_model

        return read_model(Path(path), cls)
