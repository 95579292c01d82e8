"""Transfer cell types from a labelled reference to scATAC-seq or scRNA-seq cells with graph neural networks."""

from importlib.metadata import version

from . import datasets, metrics, pl, pp, tl
from ._public_model import Model
from ._recipe import Recipe

__version__ = version("scgraphtransfer")

__all__ = ["Model", "Recipe", "__version__", "datasets", "metrics", "pl", "pp", "tl"]
