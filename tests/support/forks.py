"""Processes that start at once: forks of a server that has imported the slow libraries, but opened no store.

A test about start-up, or about a process's own streams and signals, needs `subprocess` instead.
"""

import gc
import multiprocessing
import os

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["chromadb", "chromadb.api.rust", "pytest"])


def forked(function, *arguments):
    """Start the function, in the folder and environment that this process has now."""
    process = _CONTEXT.Process(target=_enter, args=(dict(os.environ), function, arguments), daemon=True)
    process.start()
    return process


def _enter(environment, function, arguments):
    gc.freeze()
    os.environ.clear()
    os.environ.update(environment)
    function(*arguments)
