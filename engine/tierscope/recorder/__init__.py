"""Record what the model really receives.

    graph.invoke(inputs, {"configurable": {"thread_id": "t1"}, "callbacks": [Recorder("requests.db")]})

Start at `handler`. It turns each call into `events`, which `outbox` carries to the `file`.

For `tierscope record`, start at `launch`. In each Python that the command starts, `startup/sitecustomize`
installs the `hook`, which waits for LangChain and then adds the `automatic` recorder. `notes` come back.

All but `launch` and `process` run inside the agent, whose environment may have no tierscope. So they keep
to Python 3.10, import only the standard library and langchain-core, and import each other by relative names.
"""

from typing import TYPE_CHECKING

__all__ = ["Recorder"]

if TYPE_CHECKING:
    from .handler import Recorder
else:

    def __getattr__(name: str) -> object:
        """Load LangChain on first use, since `tierscope record` itself does not need it."""
        if name != "Recorder":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .handler import Recorder

        return Recorder
