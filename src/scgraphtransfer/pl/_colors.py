"""One colour for a type, in our plots and in scanpy's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain, cycle, islice
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._keys import Keys

if TYPE_CHECKING:
    from ._plotted import Plotted

GREY = "#c8c8c8"
"""For cells that have no label, and groups that are no type."""


def type_colors(query: Plotted, of_reference: Mapping[str, str] | None = None) -> dict[str, str]:
    """Give each type the colour that the query stores, or else the one that scanpy would choose before subsetting.

    Subsetting drops the colours of types that no cell has. These get the reference's colour, or one that is still free.
    """
    from matplotlib.colors import to_hex

    colors = stored_colors(query.cells.obs[query.keys.label], query.cells.uns)
    defaults = dict(zip(query.classes, palette(len(query.classes)), strict=False))
    wishes = [of_reference, defaults] if colors and of_reference else [defaults]
    for name, color in chain.from_iterable(wish.items() for wish in wishes):
        if name not in colors and to_hex(color) not in colors.values():
            colors[name] = to_hex(color)

    labels = map(str, query.cells.obs[query.keys.label].dropna().unique())
    left = [name for name in dict.fromkeys([*query.classes, *labels]) if name not in colors]
    spare = [color for color in palette(len(colors) + len(left)) if color not in colors.values()]
    return colors | dict(zip(left, chain(spare, cycle(defaults.values())), strict=False))


def stored_colors(column: pd.Series, uns: Mapping[str, Any]) -> dict[str, str]:
    """Read the colours of an `obs` column from where scanpy keeps them."""
    from matplotlib.colors import to_hex

    colors: Sequence[str] = uns.get(Keys.colors(str(column.name)), ())
    if not isinstance(column.dtype, pd.CategoricalDtype) or len(colors) < len(column.cat.categories):
        return {}
    return {str(name): to_hex(color) for name, color in zip(column.cat.categories, colors, strict=False)}


def palette(n_colors: int) -> list[str]:
    """Choose colours as scanpy does, but repeat them where it would turn all grey."""
    import matplotlib as mpl
    import scanpy as sc

    palettes = sc.pl.palettes
    choices = (mpl.rcParams["axes.prop_cycle"].by_key().get("color", ()), palettes.default_20, palettes.default_28)
    chosen = next((colors for colors in choices if len(colors) >= n_colors), palettes.default_102)
    return [mpl.colors.to_hex(color) for color in islice(cycle(chosen), n_colors)]
