"""The stage that aligns the query with the reference."""

from ._activity import ActivitySpace
from ._alignment import Alignment, Description, position, smoothed
from ._batches import Aligned, Batch, BatchAligner, informative_by_batch, rows_by_batch
from ._cca import canonical_vectors
from ._cleaning import cleaned_labels, label_log_likelihoods, mixed_classes
from ._displacement import Expectation, authority
from ._evidence import CountEvidence
from ._mixture import Mixture, within_covariance
from ._mixture_fit import fit_mixture, small_type_costs
from ._naming import Namer
from ._second_round import second_round
from ._studies import fit_studies

__all__ = [
    "ActivitySpace",
    "Aligned",
    "Alignment",
    "Batch",
    "BatchAligner",
    "CountEvidence",
    "Description",
    "Expectation",
    "Mixture",
    "Namer",
    "authority",
    "canonical_vectors",
    "cleaned_labels",
    "fit_mixture",
    "fit_studies",
    "informative_by_batch",
    "label_log_likelihoods",
    "mixed_classes",
    "position",
    "rows_by_batch",
    "second_round",
    "small_type_costs",
    "smoothed",
    "within_covariance",
]
