"""The agent's process. It reads one JSON request a line, and answers each with a `reply` or an `error`."""

import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, TextIO

from tierscope_core.config.user_code import import_named
from tierscope_core.errors import TierscopeError

EXIT_GRACE_SECONDS = 5


def main() -> None:
    # The agent gets no input, and whatever it prints goes to standard error.
    incoming, outgoing = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    requests: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
    Thread(target=_listen, args=(incoming, requests), daemon=True).start()

    from tierscope.probe.agent import AgentAdapter
    from tierscope.recorder import Recorder

    if (start := requests.get()) is None:
        return
    adapter = AgentAdapter(Recorder(start["recording"]), start["messages_key"], start["owner_key"])

    def answer(work: Callable[[], str | None]) -> None:
        outcome = _attempt(work)
        adapter.recorder.close()
        print(json.dumps(outcome), file=outgoing, flush=True)

    answer(lambda: adapter.load(import_named(start["agent"], [*map(Path, start["folders"])], noun="agent")))
    while request := requests.get():
        answer(partial(adapter.say, **request))
    adapter.close()


def _listen(incoming: TextIO, requests: SimpleQueue[dict[str, Any] | None]) -> None:
    for line in incoming:
        requests.put(json.loads(line))
    # The parent is done, or dead. An agent that hangs, or has threads of its own, must not outlive it.
    requests.put(None)
    time.sleep(EXIT_GRACE_SECONDS)
    os._exit(0)


def _attempt(work: Callable[[], str | None]) -> dict[str, str | None]:
    try:
        return {"reply": work()}
    except TierscopeError as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if last.filename.startswith("<") else f" ({Path(last.filename).name}:{last.lineno})"
        return {"error": f"{type(error).__name__}: {error}{place}"}


if __name__ == "__main__":
    main()
