"""Kinds of agent that came with the second tuning set."""

import uuid

from langchain.agents.middleware import dynamic_prompt
from langchain_core.tools import tool

from stories.rig import Kind, Rig


def casefile(rig: Rig):
    vectors = rig.chroma("case_entries")

    @tool
    def add_entry(wording: str) -> str:
        """Add an entry to the customer's case file."""
        [ref] = vectors.add_texts([wording], [{"customer_id": rig.owner()}], ids=[uuid.uuid4().hex[:8]])
        return f'<added ref="{ref}"/>'

    @tool
    def amend_entry(ref: str, wording: str) -> str:
        """Reword an entry."""
        vectors.add_texts([wording], [{"customer_id": rig.owner()}], ids=[ref])
        return f'<amended ref="{ref}"/>'

    @tool
    def strike_entry(ref: str) -> str:
        """Strike an entry from the file."""
        vectors.delete([ref])
        return f'<struck ref="{ref}"/>'

    @tool
    def consult_file(question: str, top: int = 4) -> str:
        """The entries that bear most on a question."""
        found = vectors.similarity_search(question, top, {"customer_id": rig.owner()})
        entries = "".join(f'<entry ref="{entry.id}">{entry.page_content}</entry>' for entry in found)
        return f"<file>{entries}</file>"

    outside = rig.look_up("third_party_report", "Get a report from an outside firm.")
    return rig.agent(
        "You handle insurance cases.", [add_entry, amend_entry, strike_entry, consult_file, outside]
    )


def whiteboard(rig: Rig):
    """One block of text for each user, always in the prompt."""
    store = rig.store()

    def board() -> str:
        item = store.get(("boards", rig.owner()), "pupil")
        return item.value["block"] if item else ""

    def write(block: str) -> str:
        store.put(("boards", rig.owner()), "pupil", {"block": block.strip()})
        return f"{len(block)}/2000 characters used"

    @tool
    def board_append(line: str) -> str:
        """Add a line to the board."""
        return write(f"{board()}\n{line}")

    @tool
    def board_swap(find: str, put: str) -> str:
        """Replace some text on the board. An empty `put` wipes it."""
        return write(board().replace(find, put))

    @dynamic_prompt
    def with_board(request) -> str:
        return f"You are a patient tutor.\n=== BOARD ===\n{board()}\n=== END ==="

    tools = [board_append, board_swap, rig.look_up("course_page", "Open a page of the course site.")]
    return rig.agent("", tools, store=store, middleware=[with_board])


KINDS = {"casefile": Kind(casefile, opaque_threads=True), "whiteboard": Kind(whiteboard, owner_key=None)}
