"""ADK's tables, and the ids that name their rows."""

from urllib.parse import unquote

from tierscope_core.kit.layouts import TableColumns, TableLayout

KEYS = {
    "sessions": ("app_name", "user_id", "id"),
    "events": ("app_name", "user_id", "session_id", "id"),
    "user_states": ("app_name", "user_id"),
    "app_states": ("app_name",),
    "memory_events": ("id",),
}
SEARCH_INDEX = "memory_events_fts"
TESTED_SCHEMAS = {"adk_internal_metadata": ("0", "1"), "adk_memory_metadata": ("1",)}
"""The values of `schema_version`, by the table that holds it."""

_MEMORY_COLUMNS = frozenset(
    "id app_name user_id session_id event_id author timestamp content_json search_text".split()
)


class AdkLayout(TableLayout):
    label = "google-adk"
    bookkeeping_tables = tuple(TESTED_SCHEMAS)

    def written_tables(self, tables: TableColumns) -> set[str]:
        def has(table: str, *columns: str) -> bool:
            return {*KEYS[table], *columns} <= tables.get(table, set())

        names = set[str]()
        if has("sessions", "state", "create_time", "update_time") and has("events", "timestamp"):
            states = (table for table in ("user_states", "app_states") if has(table, "state", "update_time"))
            names |= {"sessions", "events", *states}
        if has("memory_events", *_MEMORY_COLUMNS):
            names |= {"memory_events", *(table for table in tables if table.startswith(SEARCH_INDEX))}
        return names


def scoped(*parts: object) -> str:
    """Such as `app/user/session`. A session's id, or a key, is unique only within one user of one app."""
    *scopes, last = map(str, parts)
    return "/".join([*map(escaped, scopes), last])


def escaped(name: object) -> str:
    return str(name).replace("%", "%25").replace("/", "%2F")


def unscoped(name: str) -> tuple[str, str, str] | None:
    """The app, the user and the rest, if `scoped` would give this name."""
    if name.count("/") < 2:
        return None
    app, user, last = name.split("/", 2)
    parts = unquote(app), unquote(user), last
    return parts if scoped(*parts) == name else None


def collection_of(app: str, part: str) -> str:
    return scoped(app, part)


def app_of(collection: str, part: str) -> str | None:
    app = unquote(collection.partition("/")[0])
    return app if collection_of(app, part) == collection else None
