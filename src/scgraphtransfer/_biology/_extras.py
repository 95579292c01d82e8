"""Libraries that are installed only on request."""

from importlib import import_module


def require(extra: str, *modules: str) -> None:
    """Refuse, before any work, to go on without the modules of an extra."""
    try:
        for module in modules:
            import_module(module)
    except ImportError as error:
        raise ImportError(f"{error}. Install it with `pip install 'scgraphtransfer[{extra}]'`.") from error
