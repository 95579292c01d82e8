"""What a fitted model holds, and how it labels cells."""

from ._branch import Branch
from ._combine import of_a_multiome, of_one_modality
from ._labelling import Head, label_sample

__all__ = ["Branch", "Head", "label_sample", "of_a_multiome", "of_one_modality"]
