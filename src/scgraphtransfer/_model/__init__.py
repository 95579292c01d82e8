"""What a fitted model holds, and how it labels cells."""

from ._branch import Branch
from ._combine import of_a_multiome, of_one_modality
from ._judging import Findings
from ._labelling import label_query
from ._storage import read_model, write_model
from ._tree import to_device

__all__ = [
    "Branch",
    "Findings",
    "label_query",
    "of_a_multiome",
    "of_one_modality",
    "read_model",
    "to_device",
    "write_model",
]
