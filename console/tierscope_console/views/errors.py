"""What the user is told of an exception."""

from tierscope import TierscopeError
from tierscope_core.util.disk import problem


def error_message(error: Exception) -> str:
    if isinstance(error, TierscopeError):
        return str(error)
    if isinstance(error, OSError):
        return problem(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Allow the process more, or name fewer threads or facts."
    return (
        f"{type(error).__name__}: {error}\n"
        "This is a fault in tierscope. Run it again with TIERSCOPE_DEBUG=1, and report what that prints."
    )
