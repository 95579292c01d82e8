"""Find the weak points of a reference before a transfer."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from anndata import AnnData

from .._read import find_modality, read_labels, read_side
from .._recipe import Recipe

if TYPE_CHECKING:
    from mudata import MuData

    from .._fit import Opinions
    from .._read import Labels

MIN_TYPE_CELLS = 20
"""A type with fewer cells is too small. At this size it counts half as much as a large one in a transfer."""

MAX_CONFUSION = 0.25
"""A type is indistinct if this share of the cells that fit it or its closest rival fit the rival. Chance is half."""

_LINE_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class ReferenceCheck:
    """What :func:`check_reference` found. Print it for a summary."""

    types: pd.DataFrame
    """A row for each cell type."""
    cells: pd.DataFrame
    """A row for each cell, in the reference's order."""

    def __repr__(self) -> str:
        types, n_labelled = self.types, int(self.types["n_cells"].sum())
        small = [f"{name} ({size})" for name, size in types.loc[types["too_small"], "n_cells"].items()]
        indistinct = [
            f"{row.Index} ({row.confused_share:.0%} fit {row.confused_with})"
            for row in types[types["indistinct"]].itertuples()
        ]
        n_wrong = int(types["n_mislabelled"].sum())
        wrong = [f"{n_wrong:,} ({n_wrong / n_labelled:.1%})"] if n_wrong else []
        findings = (
            (f"Types with under {MIN_TYPE_CELLS} cells", small, "Add cells, or expect to miss them in a query."),
            ("Types that are hard to tell apart", indistinct, "Consider merging them."),
            ("Cells that look mislabelled", wrong, "See `.cells` for suggested labels."),
        )
        lines = [
            f"{title}: {', '.join(found)}. {advice}" if found else f"{title}: none."
            for title, found, advice in findings
        ]
        heading = f"A reference of {n_labelled:,} labelled cells in {len(types):,} types. `.types` has a row for each."
        return "\n".join(
            [heading, *(textwrap.fill(f"- {line}", _LINE_WIDTH, subsequent_indent="  ") for line in lines)]
        )


def check_reference(
    reference: AnnData | MuData,
    *,
    label_key: str = "cell_type",
    layer: str | None = None,
    batch_key: str | None = None,
    gene_key: str | None = None,
    reference_mod: str = "rna",
    max_cells: int | None = Recipe.max_reference_cells,
    progress: bool = True,
    device: str = "auto",
    rng: int | np.random.Generator | None = 0,
) -> ReferenceCheck:
    """Tell which types are too small, which cannot be told apart, and which cells look mislabelled.

    Each cell is labelled from the others, in the embedding that a transfer uses. Nothing is written. The figures
    describe the reference alone: they are not the accuracy on a query, least of all on one of another modality. A type
    whose cells all have the same wrong name cannot be found, and with only two types the check misses much.

    Parameters
    ----------
    reference
        Labelled cells, with genes or peaks, in memory or backed.
    label_key
        The column of labels, in the reference's `.obs` or else in that of its MuData.
    layer
        The matrix to read, as for :func:`transfer_labels`.
    batch_key
        The `.obs` column of samples, whose shifts are removed.
    gene_key
        The `.var` column of gene names, if those that are found are not the ones to use.
    reference_mod
        The modality to check in a MuData.
    max_cells
        The types are described by at most this many cells, and common types are thinned first. All cells are checked.
    progress
        Whether to show a bar for long work.
    device
        `"cpu"` or a CUDA device. `"auto"` takes CUDA if there is one.
    rng
        A seed or a generator.

    Returns
    -------
    An object that prints as a summary, with two DataFrames. Its `types` has a row for each type:

    `n_cells`, `too_small`
        The cells with this label, and whether they are fewer than 20.
    `n_mislabelled`
        How many of them look mislabelled. `recall` and `confused_share` are of the others.
    `recall`
        The share that fit this type better than any other.
    `confused_with`, `confused_share`
        The other type that most often fits best, if any does, and the share for which it does.
    `indistinct`
        Whether `confused_share` is at least a third of `recall`. With under 20 cells to tell by, it is False.

    Its `cells` has a row for each of `obs_names`. A cell without counts gets no suggestion.

    `label`, `suggested_label`, `probability`
        The given label, the likeliest type in view of both the counts and that label, and the probability of this
        type. Cells without a label get a suggestion too.
    `doubt`, `looks_mislabelled`
        The probability that the given label is wrong, and whether that is 0.7 or more.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> check = sgt.tl.check_reference(human)
    >>> small = check.types.query("too_small").index
    >>> cleaned = human[~check.cells["looks_mislabelled"].to_numpy()].copy()
    """
    from .._fit import judge_reference
    from .._runtime import Runtime

    parent = None if isinstance(reference, AnnData) else reference
    adata = reference if parent is None else find_modality(parent, reference_mod, "reference_mod")
    runtime = Runtime.from_options(device=device, backend="torch", rng=rng, progress=progress)
    labels = read_labels(adata, label_key, parent=parent)
    if max_cells is not None and max_cells < min(needed := MIN_TYPE_CELLS * len(labels.classes), adata.n_obs):
        raise ValueError(f"`max_cells` must be at least {needed:,} for {len(labels.classes)} types, not {max_cells}.")
    if (labels.codes >= 0).sum() == len(labels.classes):
        raise ValueError(f"`label_key={label_key!r}` gives each type one cell, so none can be checked against others.")
    # With the role "reference", errors would name options such as `reference_layer`, which this function lacks.
    side = read_side(adata, role="data", layer=layer, gene_key=gene_key, batch_key=batch_key, parent=parent)
    opinions = judge_reference(side, labels.codes, len(labels.classes), max_cells, runtime)
    cells = {
        "label": pd.Categorical.from_codes(labels.codes, labels.classes),
        "suggested_label": pd.Categorical.from_codes(opinions.suggested, labels.classes),
        "probability": opinions.probability,
        "doubt": opinions.doubt,
        "looks_mislabelled": opinions.mislabelled,
    }
    return ReferenceCheck(_type_table(labels, opinions), pd.DataFrame(cells, index=adata.obs_names.copy()))


def _type_table(labels: Labels, opinions: Opinions) -> pd.DataFrame:
    codes, n_types = labels.codes, len(labels.classes)
    sizes = np.bincount(codes[codes >= 0], minlength=n_types)
    kept = (codes >= 0) & (opinions.nearest >= 0) & ~opinions.mislabelled
    confusion = np.bincount(codes[kept] * n_types + opinions.nearest[kept], minlength=n_types**2).reshape(n_types, -1)
    n_kept, n_right = confusion.sum(1).clip(min=1), confusion.diagonal()
    strays = confusion - np.diag(n_right)
    n_confused = strays.max(1)
    columns = {
        "n_cells": sizes,
        "too_small": sizes < MIN_TYPE_CELLS,
        "n_mislabelled": np.bincount(codes[opinions.mislabelled], minlength=n_types),
        "recall": n_right / n_kept,
        "confused_with": pd.Categorical.from_codes(np.where(n_confused > 0, strays.argmax(1), -1), labels.classes),
        "confused_share": n_confused / n_kept,
        "indistinct": (n_kept >= MIN_TYPE_CELLS) & (n_confused >= MAX_CONFUSION * (n_right + n_confused)),
    }
    return pd.DataFrame(columns, index=labels.classes.rename("label"))
