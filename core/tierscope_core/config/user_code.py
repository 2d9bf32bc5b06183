"""Import the user's own code, named as `MODULE:NAME` or `FILE.py:NAME`."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from tierscope_core.errors import Refused


def find_path(name: str, folders: Sequence[Path]) -> Path | None:
    paths = (folder / os.path.expanduser(name) for folder in folders)  # noqa: PTH111
    return next(filter(os.path.exists, paths), None)


def import_named(name: str, folders: Sequence[Path], *, noun: str) -> Any:
    """Return the named object, or an instance if it is a class. Errors in the user's code pass through."""
    where, _, attribute = name.rpartition(":")
    # The folders stay on the path, because the code may import its neighbours when it is called.
    sys.path[:0] = [str(folder) for folder in folders if str(folder) not in sys.path]
    importlib.invalidate_caches()
    module = _from_file(where, folders, noun) if where.endswith(".py") else importlib.import_module(where)
    found: Any = reduce(getattr, attribute.split("."), module)
    return found() if isinstance(found, type) else found


def _from_file(file: str, folders: Sequence[Path], noun: str) -> ModuleType:
    path = find_path(file, folders)
    spec = path and importlib.util.spec_from_file_location(f"tierscope_{noun}_{path.stem}", path)
    if not path or not spec or not spec.loader:
        raise Refused(f"The {noun}'s file {file} was not found. Check the path.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
