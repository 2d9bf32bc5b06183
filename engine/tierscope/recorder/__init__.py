"""Record what the model really receives.

    graph.invoke(inputs, {"configurable": {"thread_id": "t1"}, "callbacks": [Recorder("requests.db")]})

Start at `handler`. It turns each call into `events`, which `outbox` carries to the `file`.
This package runs inside the agent, so it imports only the standard library and langchain-core.
"""

from tierscope.recorder.handler import Recorder

__all__ = ["Recorder"]
