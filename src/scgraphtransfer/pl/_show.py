"""Show a plot or hand it back, as scanpy does."""

from typing import TypeVar

Drawn = TypeVar("Drawn")


def show_or_return(axes: Drawn, show: bool | None) -> Drawn | None:
    """Show the current figure, by default if `scanpy.settings.autoshow` says so, or else return its axes."""
    import matplotlib.pyplot as plt
    import scanpy as sc

    if sc.settings.autoshow if show is None else show:
        plt.show()
        return None
    return axes
