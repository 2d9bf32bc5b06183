"""The demo's broken agents, as one agent that behaves like the next of them in each run."""

import re

from tierscope_console.demo import notetaker

GRAPHS = [getattr(notetaker, name)() for name in ("bleeds", "trims", "compacts", "never_promotes", "stale")]


def one_for_each_run(message, config):
    run = int(re.search(r"-r(\d+)-", config["configurable"]["thread_id"])[1])
    return GRAPHS[run - 1].invoke({"messages": [message]}, config)
