"""A real three-tier support agent on a scripted model, and the stores that it writes.

`process` starts the agent in the demo's `folder`. There `player` says the customers' side of `script` to
`agent`, which is made of `model`, `memory` and `shop`. `hunt/` is the second scenario, and
`notetaker` has the agents to try `probe` on.

The agent always runs in a process of its own: a Chroma 1.x client and `sqlite3` ignore each other's
locks when they share one.
"""

from tierscope_console.demo.folder import default_folder
from tierscope_console.demo.process import build, live

__all__ = ["build", "default_folder", "live"]
