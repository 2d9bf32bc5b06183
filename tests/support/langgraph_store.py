"""LangGraph's own Store, with an index."""

import math
import sqlite3
from array import array
from contextlib import closing, contextmanager

ANN = ("users", "ann", "memories")


def embed(texts):
    return [[0.1 + text.count(word) for word in ("tea", "Porto", "cello", "rain")] for text in texts]


class WithCosine(sqlite3.Connection):
    """Many Pythons cannot load sqlite-vec, so this gives the one function of it that the Store calls."""

    def enable_load_extension(self, _):
        pass

    def load_extension(self, _):
        self.create_function("vec_distance_cosine", 2, _cosine_distance)


def _cosine_distance(*packed):
    a, b = (array("f", data) for data in packed)
    return 1 - sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


@contextmanager
def real_store(source, ttl=None):
    fields = ["text", "parts[*]"]
    index = {"dims": 4, "embed": embed, "fields": fields, "text_fields": fields}
    if "://" in source:
        from langgraph.store.postgres import PostgresStore

        with PostgresStore.from_conn_string(source, index=index, ttl=ttl) as store:
            store.setup()
            yield store
        return
    from langgraph.store.sqlite import SqliteStore

    with closing(sqlite3.connect(source, isolation_level=None, factory=WithCosine)) as connection:
        store = SqliteStore(connection, index=index, ttl=ttl)
        store.setup()
        yield store


def filled(store):
    store.put(ANN, "drink", {"text": "Ann likes green tea.", "note": None})
    store.put(ANN, "home", {"text": "Ann lives in Porto."}, ttl=60)
    store.put(("users", "anna"), "weather", {"parts": ["rain", "more rain"]})
