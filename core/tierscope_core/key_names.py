"""When two names of a key are the same."""


def folded_key(name: object) -> str:
    """`createdAt`, `created_at` and `Created-At` all give `createdat`."""
    return str(name).replace("_", "").replace("-", "").replace(" ", "").casefold()
