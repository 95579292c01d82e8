"""Calls of `transfer_labels` that also check that the user's data is left as it was."""

import warnings
from collections.abc import Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from mudata import MuData
from scipy.sparse import issparse

import scgraphtransfer as sgt

MIN_AGREEMENT = 0.97


@dataclass
class Pair:
    """Clean input."""

    query: AnnData
    reference: AnnData

    @cached_property
    def clean(self):
        """The labelled query."""
        return transfer(*self.copies())

    def copies(self):
        return self.query.copy(), self.reference.copy()

    def changed(self, side, change):
        """Give the two arguments of a call. `change` returns another form of one side, or edits it."""
        sides = dict(zip(("query", "reference"), self.copies(), strict=True))
        with quietly():
            changed = change(sides[side])
        sides[side] = sides[side] if changed is None else changed
        return sides.values()


@contextmanager
def quietly():
    """Prepare an input that anndata, mudata or scanpy warn about."""
    with warnings.catch_warnings(action="ignore"):
        yield


def mudata_of(**modalities):
    with quietly():
        return MuData(modalities)


def snapshot(value, path=""):
    """Flatten an object to comparable values, down to the dtypes and the order of a sparse matrix's indices."""
    if isinstance(value, AnnData | MuData):
        slots = ["obs", "var", "uns", "obsm", "varm", "obsp", "varp"]
        slots += ["mod"] if isinstance(value, MuData) else ["X", "layers", "raw"]
        parts = {slot: getattr(value, slot) for slot in slots}
        if parts.get("raw") is not None:
            parts["raw"] = {"X": value.raw.X, "var": value.raw.var}
    elif isinstance(value, pd.DataFrame):
        parts = {"index": value.index, **dict(value.items())}
    elif isinstance(value, Mapping):
        parts = value
    elif issparse(value):
        parts = {name: getattr(value, name) for name in ("format", "data", "indices", "indptr")}
    elif isinstance(value, pd.Series | pd.Index):
        categories = value.dtype.categories.tolist() if value.dtype == "category" else None
        return {path: repr((str(value.dtype), categories, value.tolist()))}
    elif isinstance(value, np.ndarray):
        return {path: (value.dtype, value.shape, repr(value.tolist()) if value.dtype == object else value.tobytes())}
    else:
        return {path: repr(value)}
    return {key: leaf for name, part in parts.items() for key, leaf in snapshot(part, f"{path}/{name}").items()}


def differences(before, after):
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def _inputs(query, reference, options):
    with quietly():
        return snapshot({"query": query, "reference": reference, "options": options})


def transfer(query, reference=None, **options):
    """Transfer, check that only the result's fields changed, and return the labelled object."""
    before = _inputs(query, reference, options)
    with warnings.catch_warnings():
        # Small inputs may deserve this warning, which is tested elsewhere.
        warnings.filterwarnings("ignore", "The transfer is in doubt")
        copy = sgt.tl.transfer_labels(query, reference, **options)
    changed = differences(before, _inputs(query, reference, options))
    assert [path for path in changed if options.get("copy") or options.get("key_added", "sgt") not in path] == []
    return copy if options.get("copy") else query


def assert_refused(message, query, reference=None, **options):
    before = _inputs(query, reference, options)
    with pytest.raises(ValueError, match=message):
        sgt.tl.transfer_labels(query, reference, **options)
    assert differences(before, _inputs(query, reference, options)) == []


def agreement(first, second):
    return np.mean(np.asarray(first, dtype=object) == np.asarray(second, dtype=object))


def assert_same(result, clean):
    """For a form that loses nothing."""
    assert agreement(result.obs["sgt_label"], clean.obs["sgt_label"]) == 1
    np.testing.assert_allclose(result.obsm["sgt_probabilities"], clean.obsm["sgt_probabilities"], atol=0.01)


def assert_close(result, clean):
    share = agreement(result.obs["sgt_label"], clean.obs["sgt_label"])
    print(f"{share:.1%} of labels agree")
    assert share >= MIN_AGREEMENT


def accuracy(result):
    known = result.obs["cell_type"].isin(result.obs["sgt_label"].cat.categories)
    return agreement(result.obs["sgt_label"][known], result.obs["cell_type"][known])


def note(result, name):
    return result.uns["sgt"]["inputs"][name]
