"""The SDK's tables. The two that every session has can take any name, so they are told by their columns."""

from difflib import SequenceMatcher

from tierscope_core.kit.layouts import TableColumns, TableLayout

STRUCTURE, USAGE = "message_structure", "turn_usage"
RESERVATIONS, GENERATIONS = "branch_reservations", "session_clear_generations"

_MESSAGES = {"id", "session_id", "message_data", "created_at"}
_SESSIONS = {"session_id", "created_at", "updated_at"}
_OF_A_TURN = {"id", "session_id", "branch_id", "user_turn_number", "created_at"}
_COUNTS = {"requests", "input_tokens", "output_tokens", "total_tokens"}
_ADVANCED = {
    STRUCTURE: _OF_A_TURN
    | {"message_id", "message_type", "sequence_number", "branch_turn_number", "tool_name"},
    USAGE: _OF_A_TURN | _COUNTS | {"input_tokens_details", "output_tokens_details"},
    RESERVATIONS: {"session_id", "branch_id", "active_since", "clear_generation", "is_empty"},
    GENERATIONS: {"session_id", "generation"},
}
ADVANCED_KEYS = {
    STRUCTURE: ("id",),
    USAGE: ("id",),
    RESERVATIONS: ("session_id", "branch_id"),
    GENERATIONS: ("session_id",),
}
_NEEDED = {
    STRUCTURE: {"id", "session_id", "branch_id", "message_id", "sequence_number", "user_turn_number"},
    USAGE: {"id", "session_id", "branch_id", "user_turn_number"},
}


class SessionLayout(TableLayout):
    label = "openai-agents"

    def written_tables(self, tables: TableColumns) -> set[str]:
        pairs = table_pairs(tables)
        return {*pairs, *pairs.values(), *advanced_tables(tables)} if pairs else set()


def table_pairs(tables: TableColumns) -> dict[str, str]:
    """Each table of messages with its table of sessions. The default name comes first."""
    pairs = {}
    for name in sorted(tables, key=lambda name: (name != "agent_messages", name)):
        if tables[name] >= _MESSAGES:
            twin = name.replace("message", "session")
            fitting = [t for t, its in tables.items() if its == _SESSIONS or (t == twin and its > _SESSIONS)]
            if fitting:
                pairs[name] = max(sorted(fitting), key=lambda t: SequenceMatcher(None, t, twin).ratio())
    return pairs


def advanced_tables(tables: TableColumns) -> list[str]:
    found = [t for t, key in ADVANCED_KEYS.items() if tables.get(t, set()) >= _NEEDED.get(t, set(key))]
    return found if STRUCTURE in found else []


def unknown_schema(tables: TableColumns) -> str | None:
    """Name a column that no tested release has."""
    pairs = table_pairs(tables)
    known = dict.fromkeys(pairs, _MESSAGES) | dict.fromkeys(pairs.values(), _SESSIONS)
    for table, columns in (known | {table: _ADVANCED[table] for table in advanced_tables(tables)}).items():
        if new := tables[table] - columns:
            return f"the column {table}.{min(new)} is in no tested release of the OpenAI Agents SDK."
    return None
