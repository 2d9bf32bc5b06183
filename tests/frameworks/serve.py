"""Call the functions of a script beside this one, as `support.frameworks` asks on the standard input."""

import asyncio
import inspect
import json
import os
import sys
import traceback
from importlib import import_module

# Whatever a framework prints goes to the standard error.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
script = import_module(sys.argv[1])

with asyncio.Runner() as runner:
    for line in sys.stdin:
        name, args, options = json.loads(line)
        try:
            found = getattr(script, name)(*args, **options)
            answer = [True, runner.run(found) if inspect.iscoroutine(found) else found]
        except Exception:
            answer = [False, traceback.format_exc()]
        print(json.dumps(answer, default=str), file=answers, flush=True)
