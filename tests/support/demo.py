"""The demo's stores, built once for the whole test run."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from tierscope_console import demo
from tierscope_console.demo.folder import SETTINGS


def built_demo(tmp_path_factory) -> Path:
    """The folder that all tests share. Only read it: `copy_demo` gives one to change."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    folder = root / "built-demo"
    with FileLock(root / "built-demo.lock"):
        if not (folder / SETTINGS).exists():
            demo.build(folder)
    return folder


def copy_demo(tmp_path_factory, tmp_path) -> Path:
    return shutil.copytree(built_demo(tmp_path_factory), tmp_path / "demo")
