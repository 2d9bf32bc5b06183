"""Sessions of the OpenAI Agents SDK: those of the tests' advanced store, copied many times."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

_PACKED = Path(__file__).parents[3] / "tests/fixtures/openai_agents/stores.tar.xz"
_COPY = """
CREATE TEMP TABLE copies AS
    WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {copies}) SELECT n FROM c;
INSERT INTO agent_sessions SELECT session_id || '-' || n, created_at, updated_at FROM copies, agent_sessions;
INSERT INTO agent_messages
    SELECT id + 100 * n, session_id || '-' || n, message_data, datetime(created_at, -n || ' minutes')
    FROM copies, agent_messages;
INSERT INTO message_structure
    SELECT NULL, session_id || '-' || n, message_id + 100 * n, branch_id, message_type, sequence_number,
        user_turn_number, branch_turn_number, tool_name, created_at
    FROM copies, message_structure;
INSERT INTO turn_usage
    SELECT NULL, session_id || '-' || n, branch_id, user_turn_number, requests, input_tokens, output_tokens,
        total_tokens, input_tokens_details, output_tokens_details, created_at
    FROM copies, turn_usage;
"""


def build(path: Path, rows: int) -> str:
    """Fill the folder `path` with about `rows` items, and return the source."""
    path.mkdir(parents=True, exist_ok=True)
    file = path / "sessions.db"
    with tarfile.open(_PACKED) as archive:
        packed = archive.extractfile("openai-agents-0.30.0-advanced.db")
        assert packed
        file.write_bytes(packed.read())
    with closing(sqlite3.connect(file)) as db:
        [(each,)] = db.execute("SELECT count(*) FROM agent_messages")
        db.executescript(_COPY.format(copies=rows // each))
    return str(file)
