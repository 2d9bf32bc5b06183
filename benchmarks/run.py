"""Run benchmarks and print a Markdown table: python benchmarks/run.py [NAME...]

NAME is a file `bench_NAME.py` in this folder, which has a function `run()`. The default is all of them.
"""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    every = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(every):
        sys.exit(f"No benchmark is named {', '.join(unknown)}. There are: {', '.join(every)}.")
    print("| Work | Measured | Target | |\n|---|---|---|---|")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(TIERSCOPE_HOME=home, ANONYMIZED_TELEMETRY="False", LANGSMITH_TRACING="false")
        for name in sys.argv[1:] or every:
            import_module(f"bench_{name}").run()
