"""Real Mem0 on Qdrant. A place is `{"path": ...}`, or `{"url": ...}`."""

import sys
from contextlib import closing, contextmanager
from pathlib import Path

import qdrant_stand_in
from qdrant_client import QdrantClient

sys.path.append(str(Path(__file__).parents[1] / "fixtures" / "qdrant"))
import make_qdrant

_held = []


@contextmanager
def _opened(place, history):
    memory = make_qdrant.open_mem0(history, client=_client(place), path="unused")
    with closing(memory.vector_store.client), closing(memory.db):
        yield memory


def _client(place):
    # Loading the certificates each time would be slow, and there is no TLS here.
    return QdrantClient(**place, **({"verify": False} if "url" in place else {}))


def serve(path):
    return qdrant_stand_in.start(QdrantClient(path=path, force_disable_check_same_thread=True))


def hold(path):
    _held.append(QdrantClient(path=path))


def let_go():
    _held.pop().close()


def dump(place):
    with closing(_client(place)) as client:
        return make_qdrant.dump(client)


def remember(place, history, text, user):
    with _opened(place, history) as memory:
        return make_qdrant.remember(memory, text, user)


def search(place, history, query, user):
    with _opened(place, history) as memory:
        return [
            found["memory"]
            for found in memory.search(query, filters={"user_id": user}, threshold=0)["results"]
        ]


def update(place, history, id, text):
    with _opened(place, history) as memory:
        memory.update(id, text)


def events(place, history, id):
    with _opened(place, history) as memory:
        return [event["event"] for event in memory.history(id)]
