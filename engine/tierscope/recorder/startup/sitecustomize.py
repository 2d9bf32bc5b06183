"""Python runs this as it starts, because `tierscope record` puts this folder on PYTHONPATH.

Any Python may run it, however old. It leaves `sys.path` as it would have been.
"""

import os
import sys

_HERE = os.path.dirname(__file__)  # noqa: PTH120
# A private name, so that `import tierscope` still finds the agent's own release, or none.
_PACKAGE = "_tierscope_recorder"

sys.path[:] = [entry for entry in sys.path if entry != _HERE]

# LangChain has never run on anything older.
if sys.version_info >= (3, 8) and _PACKAGE not in sys.modules:
    sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [os.path.dirname(_HERE)]  # noqa: PTH120
    __import__(_PACKAGE + ".hook").hook.install()

# Make way for the environment's own. If it has none, `site` expects the ImportError.
_this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
