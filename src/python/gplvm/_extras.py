"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Says how to get a package that is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"gplvm.{extra} needs {error.name}; install gplvm with its extra [{extra}]"
        raise ModuleNotFoundError(message, name=error.name) from error
