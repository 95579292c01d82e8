"""Take a tree of dataclasses apart into an outline and its arrays, and put it together again.

The outline is what JSON can hold. Putting together follows the type hints from the root down, so a name in an outline
can only choose among the classes that the code expects in that place.
"""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ._branch import Branch

type Node = Any
"""Any part of a tree, of its outline, or of its type hints."""


_SCALARS = (NoneType, bool, int, float, str)

_HIDDEN_TYPES = {"Branch": Branch}
"""What the hints of `Model` name but its module does not import, as that would import torch."""


def to_device[T](tree: T, device: torch.device) -> T:
    """Return a dataclass with all the tensors under it on one device."""
    outline, arrays = take_apart(tree)
    moved = [array.to(device) if isinstance(array, Tensor) else array for array in arrays]
    if all(new is old for new, old in zip(moved, arrays, strict=True)):
        return tree
    return put_together(outline, moved, type(tree))


def take_apart(tree: object, first: int = 0) -> tuple[Node, list[Any]]:
    """Return the outline, and the tensors and arrays that it numbers from `first`. A shared one is listed once."""
    arrays: dict[int, tuple[int, object]] = {}

    def outline(value: Node) -> Node:
        match value:
            case np.generic():
                return value.item()
            case None | int() | float() | str():
                return value
            case pd.Index():
                return {"type": "Index", "items": [outline(item) for item in value]}
            case list() | tuple():
                return {"type": "list" if isinstance(value, list) else "tuple", "items": [*map(outline, value)]}
            case dict():
                return {"type": "dict", "items": [[outline(key), outline(item)] for key, item in value.items()]}
            case csr_array():
                parts = [*map(outline, (value.data, value.indices, value.indptr))]
                return {"type": "csr_array", "shape": [*map(int, value.shape)], "items": parts}
            case _ if is_dataclass(value):
                parts_by_name = {field.name: outline(getattr(value, field.name)) for field in fields(value)}
                return {"type": type(value).__name__, "fields": parts_by_name}
        position, _ = arrays.setdefault(id(value), (first + len(arrays), value))
        return {"type": "Tensor" if isinstance(value, Tensor) else "ndarray", "array": position}

    return outline(tree), [array for _, array in arrays.values()]


def put_together(outline: Node, arrays: Sequence[Any], hint: Node) -> Node:
    """Build a value of the type `hint`. Raise `ValueError`, `TypeError` or `LookupError` if the outline is not one."""

    def build(node: Node, hint: Node) -> Node:
        kind, arguments = _choose(node, hint)
        if kind in _SCALARS:
            return node
        if kind is Tensor:
            array = arrays[node["array"]]
            return array if isinstance(array, Tensor) else torch.from_numpy(array)
        if kind is np.ndarray:
            return arrays[node["array"]]
        if kind is csr_array:
            matrix = csr_array(tuple(build(part, np.ndarray) for part in node["items"]), shape=tuple(node["shape"]))
            matrix.check_format()
            return matrix
        if is_dataclass(kind):
            hints = get_type_hints(kind, localns=_HIDDEN_TYPES)
            return kind(**{name: build(part, hints[name]) for name, part in node["fields"].items()})  # type: ignore[operator]
        if kind is dict:
            keys, values = arguments or (Any, Any)
            return {build(key, keys): build(item, values) for key, item in node["items"]}
        if kind is not tuple or ... in arguments or not arguments:
            arguments = (arguments[:1] or (Any,)) * len(node["items"])
        return kind([build(item, argument) for item, argument in zip(node["items"], arguments, strict=True)])

    return build(outline, hint)


def _choose(node: Node, hint: Node) -> tuple[Node, tuple[Node, ...]]:
    """Find which of the types that a hint allows a node has, and that type's own arguments."""
    name = node["type"] if isinstance(node, dict) else type(node).__name__
    for option in _options(hint):
        kind: Node = get_origin(option) or option
        if kind is Literal and node in get_args(option):
            return type(node), ()
        if kind.__name__ == name or (kind, name) == (float, "int"):
            return kind, get_args(option)
    raise ValueError(f"found {name} in place of {hint}")


def _options(hint: Node) -> list[Node]:
    if hint is Any:
        return [*_SCALARS, list, tuple, dict, np.ndarray]
    origin: Node = get_origin(hint)
    if origin in (Union, UnionType):
        return [option for argument in get_args(hint) for option in _options(argument)]
    # An alias made with the `type` statement, as numpy's `NDArray` is, keeps what it stands for in `__value__`.
    return _options(hint.__value__) if hasattr(hint, "__value__") else [hint]
