"""Tools: transfer labels, and work with the result."""

from ._annotate_peaks import annotate_peaks
from ._check_reference import check_reference
from ._cnv_scores import cnv_scores
from ._composition import composition
from ._evidence import evidence
from ._fit import fit
from ._label_clusters import label_clusters
from ._marker_peaks import marker_peaks
from ._motif_enrichment import motif_enrichment
from ._predict import predict
from ._to_dgl import to_dgl
from ._transfer_labels import transfer_labels

__all__ = [
    "annotate_peaks",
    "check_reference",
    "cnv_scores",
    "composition",
    "evidence",
    "fit",
    "label_clusters",
    "marker_peaks",
    "motif_enrichment",
    "predict",
    "to_dgl",
    "transfer_labels",
]
