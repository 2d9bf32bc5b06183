"""Count tokens in a child process. Loading a vocabulary stops every thread of its process for half a second.

The child runs this file as a script, so it imports nothing of tierscope. It ends when its input does.
"""

import marshal
import subprocess
import sys
import threading
from contextlib import suppress


class CountingProcess:
    def __init__(self, encoding: str) -> None:
        """The child starts to load this encoding at once."""
        self._asking = threading.Lock()
        self._child = subprocess.Popen(
            [sys.executable, "-P", __file__, encoding],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def count(self, texts: list[str], encoding: str) -> list[int] | None:
        """None if the child has ended."""
        questions, answers = self._child.stdin, self._child.stdout
        with self._asking, suppress(OSError, EOFError, ValueError):
            if questions and answers:
                marshal.dump((texts, encoding), questions)
                questions.flush()
                return list(marshal.load(answers))
        return None

    def close(self) -> None:
        self._child.kill()
        with suppress(OSError), self._child:
            pass  # Leaving it closes the pipes, and waits.


def _serve(first_encoding: str) -> None:
    import toktok

    toktok.batch_count([""], first_encoding)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        marshal.dump(toktok.batch_count(*marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
