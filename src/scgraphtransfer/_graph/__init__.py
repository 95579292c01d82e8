"""The stage that builds the graph: neighbours, anchors, and message passing along their edges."""

from ._anchors import filtered_anchors
from ._cell_graph import cell_graph
from ._hybrid import HybridGraph, attach
from ._messages import Graph, choose_backend, dgl_graph
from ._neighbors import Neighbors, Targets, most_neighbors, mutual_edges, mutual_neighbors, nearest

__all__ = [
    "Graph",
    "HybridGraph",
    "Neighbors",
    "Targets",
    "attach",
    "cell_graph",
    "choose_backend",
    "dgl_graph",
    "filtered_anchors",
    "most_neighbors",
    "mutual_edges",
    "mutual_neighbors",
    "nearest",
]
