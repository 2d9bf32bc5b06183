"""Wait for the program to import LangChain, so that one which never does pays for nothing.

Like `notes`, this imports next to nothing and keeps to Python 3.8.
"""

from __future__ import annotations

import os
import sys
from _thread import get_ident

from .notes import LANGCHAIN, PYTHON, RECORDING_VARIABLE, UNLOADED, note

TYPE_CHECKING = False  # without importing `typing`
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def install() -> None:
    if not (path := os.environ.get(RECORDING_VARIABLE)):
        return
    note(PYTHON)
    actions: dict[str, Callable[[], None]] = {
        "langchain_core": lambda: note(LANGCHAIN),
        # It holds LangChain's list of global callbacks, so no model is called before it is imported.
        "langchain_core.tracers.context": lambda: _switch_on(path),
    }
    sys.meta_path.insert(0, _Watcher(actions))
    for name, action in actions.items():
        if name in sys.modules:  # a .pth file imported it
            action()


def _switch_on(path: str) -> None:
    try:
        from .automatic import record_every_call

        record_every_call(path)
    except Exception as error:
        version = sys.version.split()[0]
        note(UNLOADED, f"{sys.executable} (Python {version}; {type(error).__name__}: {error})")


class _Watcher:
    """An import finder that leaves the finding to the others, and acts once a module has run."""

    def __init__(self, actions: dict[str, Callable[[], None]]) -> None:
        self._actions = actions
        self._asking: set[tuple[int, str]] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._actions or (asking := (get_ident(), name)) in self._asking:
            return None
        # A tracing library's finder may in turn ask all the others.
        self._asking.add(asking)
        try:
            finders: list[Any] = [each for each in sys.meta_path if hasattr(each, "find_spec")]
            spec = next(filter(None, (each.find_spec(name, path, target) for each in finders)), None)
        finally:
            self._asking.remove(asking)
        if spec and spec.loader:
            spec.loader = _LoaderThen(spec.loader, self._actions[name])
        return spec


class _LoaderThen:
    """Acts while the module's import lock is still held, so that no other thread gets ahead."""

    def __init__(self, loader: Any, action: Callable[[], None]) -> None:
        self._loader = loader
        self._action = action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and module.__spec__.loader is self:  # type: ignore[comparison-overlap]
            module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action()
