"""Tools: transfer labels, and work with the result."""

from ._fit import fit
from ._label_clusters import label_clusters
from ._predict import predict
from ._to_dgl import to_dgl
from ._transfer_labels import transfer_labels

__all__ = ["fit", "label_clusters", "predict", "to_dgl", "transfer_labels"]
