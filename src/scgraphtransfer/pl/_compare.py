"""Count the cells of each group that got each label."""

import numpy as np
import pandas as pd

from ._columns import NO_VALUE


def cross_table(groups: pd.Categorical, labels: pd.Categorical) -> pd.DataFrame:
    """Count groups by labels, ordered so that the large counts run down the diagonal.

    Labels keep their order. A group sits by the label of its name, or else by the one that most of its cells got.
    Cells of no group come last.
    """
    shape = len(groups.categories), len(labels.categories)
    counts = np.bincount(np.ravel_multi_index((groups.codes, labels.codes), shape), minlength=np.prod(shape))
    table = pd.DataFrame(counts.reshape(shape), groups.categories, labels.categories)
    namesake = labels.categories.get_indexer(groups.categories)
    place = np.where(namesake >= 0, namesake, table.to_numpy().argmax(axis=1))
    return table.iloc[np.lexsort((namesake < 0, place, groups.categories == NO_VALUE))]
