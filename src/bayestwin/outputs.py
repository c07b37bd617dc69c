"""Write a file whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayestwin.errors import InputError

type PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse a bad output path now, before the work that would be lost."""
    sources = [Path(path) for path in inputs if path and Path(path).exists()]
    seen: set[Path] = set()
    for path in (Path(output) for output in outputs if output is not None):
        if path.is_dir():
            raise InputError(f"cannot write '{path}': it is a folder. Give a file name.")
        if not path.parent.is_dir():
            raise InputError(f"cannot write '{path}': there is no folder '{path.parent}'. Create it first.")
        if not os.access(path.parent, os.W_OK):
            raise InputError(f"cannot write '{path}': its folder is read-only. Choose another.")
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write '{path}': it is not a regular file. Give a file name.")
        if path.exists() and any(path.samefile(source) for source in sources):
            raise InputError(f"'{path}' is an input, and would be overwritten. Choose another name.")
        if path.resolve() in seen:
            raise InputError(f"two outputs are both named '{path}'. Give each its own name.")
        seen.add(path.resolve())


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    check_outputs([path])
    target = Path(path).resolve()
    partial = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise InputError(f"cannot write '{path}': {error.strerror or error}.") from None
    finally:
        partial.unlink(missing_ok=True)
