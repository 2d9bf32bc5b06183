"""LangGraph's own Store, with an index."""

from contextlib import contextmanager

ANN = ("users", "ann", "memories")


def embed(texts):
    return [[0.1 + text.count(word) for word in ("tea", "Porto", "cello", "rain")] for text in texts]


@contextmanager
def real_store(source):
    if "://" in source:
        from langgraph.store.postgres import PostgresStore as Store
    else:
        from langgraph.store.sqlite import SqliteStore as Store
    fields = ["text", "parts[*]"]
    index = {"dims": 4, "embed": embed, "fields": fields, "text_fields": fields}
    with Store.from_conn_string(source, index=index) as store:
        store.setup()
        yield store


def filled(store):
    store.put(ANN, "drink", {"text": "Ann likes green tea.", "note": None})
    store.put(ANN, "home", {"text": "Ann lives in Porto."}, ttl=60)
    store.put(("users", "anna"), "weather", {"parts": ["rain", "more rain"]})
