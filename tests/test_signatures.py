import inspect

import pytest

import scgraphtransfer as sgt


@pytest.mark.parametrize("namespace", ["datasets", "metrics", "pl", "pp", "tl"])
def test_signatures_can_be_shown_without_the_imports_that_only_name_types(namespace):
    module = getattr(sgt, namespace)
    for name in module.__all__:
        if inspect.isfunction(function := getattr(module, name)):
            assert inspect.signature(function).return_annotation is not inspect.Signature.empty, name
