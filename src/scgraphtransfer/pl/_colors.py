"""One colour for a category, in our plots and in scanpy's."""

from itertools import cycle, islice

from anndata import AnnData

from .._keys import Keys


def category_colors(adata: AnnData, column: str) -> dict[str, str]:
    """Map the categories of an `obs` column to their colours in `uns`, or else to those that scanpy would choose."""
    categories = adata.obs[column].cat.categories
    colors = adata.uns.get(Keys.colors(column), ())
    if len(colors) < len(categories):
        colors = _default_palette(len(categories))
    return dict(zip(categories, colors, strict=False))


def _default_palette(n_colors: int) -> list[str]:
    import matplotlib as mpl
    import scanpy as sc

    palettes = sc.pl.palettes
    for palette in (mpl.rcParams["axes.prop_cycle"].by_key()["color"], palettes.default_20, palettes.default_28):
        if len(palette) >= n_colors:
            return palette
    return list(islice(cycle(palettes.default_102), n_colors))
