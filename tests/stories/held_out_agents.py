"""Kinds of agent that only the held-out set has. Whoever tunes `why` should not read this."""

from langchain_core.tools import tool

from stories.rig import Kind, Rig, likeness


def chart(rig: Rig):
    """Numbered rows in sections. Reads answer with a Markdown table."""
    store = rig.store()

    def namespace() -> tuple[str, ...]:
        return "practice", rig.owner(), "chart"

    @tool
    def chart_it(section: str, observation: str, row: int | None = None) -> str:
        """Add a row to the client's chart, or write over the row of this number."""
        row = row or len(store.search(namespace(), limit=100)) + 1
        store.put(namespace(), f"row-{row}", {"section": section, "observation": observation})
        return f"**Row {row}** is on the chart."

    @tool
    def pull_chart(keywords: list[str], section: str | None = None, max_rows: int = 6) -> str:
        """Show the rows that fit the keywords best."""
        items = store.search(namespace(), filter={"section": section} if section else None, limit=100)
        items.sort(key=lambda item: -likeness(" ".join(keywords), item.value["observation"]))
        rows = [
            f"| {item.key.removeprefix('row-')} | {item.value['section']} | {item.value['observation']} |"
            for item in items[:max_rows]
        ]
        return "\n".join(["| row | section | observation |", "|---|---|---|", *rows])

    tools = [chart_it, pull_chart, rig.look_up("open_referral", "Open a letter sent to the practice.")]
    return rig.agent("You are the receptionist of a veterinary practice.", tools, store=store)


def manifest(rig: Rig):
    """Writes a nested object under a slug. Reads answer on one line, in logfmt."""
    vectors = rig.chroma("shipper_instructions")

    @tool
    def lodge(instruction: dict[str, str]) -> str:
        """Lodge a standing instruction, with a `slug` and its `terms`. A slug in use is written over."""
        key = f"{rig.owner()}:{instruction['slug']}"
        vectors.add_texts([instruction["terms"]], [{"account_id": rig.owner()}], ids=[key])
        return f"status=lodged slug={instruction['slug']}"

    @tool
    def rescind(slug: str) -> str:
        """Withdraw a standing instruction."""
        vectors.delete([f"{rig.owner()}:{slug}"])
        return f"status=rescinded slug={slug}"

    @tool
    def standing_orders(concerning: str, first: int = 4) -> str:
        """The standing instructions that bear on a matter."""
        found = vectors.similarity_search(concerning, first, {"account_id": rig.owner()})
        pairs = [f'{each.id.partition(":")[2]}="{each.page_content}"' for each in found]
        return " ".join([f"status=ok matched={len(found)}", *pairs])

    tools = [lodge, rescind, standing_orders, rig.look_up("carrier_feed", "Read a carrier's updates.")]
    return rig.agent("You book freight for small firms.", tools)


KINDS = {"chart": Kind(chart, owner_key=None), "manifest": Kind(manifest, opaque_threads=True)}
