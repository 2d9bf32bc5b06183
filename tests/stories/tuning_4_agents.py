"""Kinds of agent that came with the fourth tuning set."""

import csv
import io
import uuid

from langchain_core.tools import tool

from stories.rig import Kind, Rig, likeness


def locker(rig: Rig):
    """Tagged items on shelves. Searches answer in CSV."""
    store = rig.store()

    def namespace() -> tuple[str, ...]:
        return "harbour", "lockers", rig.owner()

    @tool
    def stow(shelf: str, particulars: str) -> str:
        """Keep something about the skipper."""
        tag = uuid.uuid4().hex[:8]
        store.put(namespace(), tag, {"shelf": shelf, "particulars": particulars})
        return f"stowed;{tag}"

    @tool
    def restow(tag: str, particulars: str) -> str:
        """Replace what is kept under a tag."""
        store.put(namespace(), tag, store.get(namespace(), tag).value | {"particulars": particulars})
        return f"restowed;{tag}"

    @tool
    def rummage(hint: str, shelf: str | None = None, at_most: int = 4) -> str:
        """Go through the locker, or one shelf of it."""
        items = store.search(namespace(), filter={"shelf": shelf} if shelf else None, limit=100)
        items.sort(key=lambda item: -likeness(hint, item.value["particulars"]))
        rows = [(item.key, item.value["shelf"], item.value["particulars"]) for item in items[:at_most]]
        sheet = io.StringIO()
        csv.writer(sheet, lineterminator="\n").writerows([("tag", "shelf", "particulars"), *rows])
        return sheet.getvalue()

    tools = [stow, restow, rummage, rig.look_up("harbour_bulletin", "Read a notice to mariners.")]
    return rig.agent("You run the marina office.", tools, store=store)


def digest(rig: Rig):
    """Writes several points in one call, deletes by likeness, and answers in YAML."""
    vectors = rig.chroma("member_points")

    def nearest(cue: str, count: int):
        return vectors.similarity_search(cue, count, {"member_id": rig.owner()})

    @tool
    def absorb(points: list[str]) -> str:
        """Take in some points about the member."""
        vectors.add_texts(points, [{"member_id": rig.owner()} for _ in points])
        return f"absorbed: {len(points)}"

    @tool
    def let_go(resembling: str) -> str:
        """Drop the point that is most like these words."""
        vectors.delete([point.id for point in nearest(resembling, 1)])
        return "released: 1"

    @tool
    def bring_to_mind(cue: str, breadth: int = 3) -> str:
        """The points that a cue brings up."""
        found = enumerate(nearest(cue, breadth), 1)
        return "\n".join(["hits:", *(f"  - rank: {n}\n    gist: {point.page_content}" for n, point in found)])

    tools = [absorb, let_go, bring_to_mind, rig.look_up("noticeboard_post", "Read a post by anyone.")]
    return rig.agent("You help the members of an arts centre.", tools)


KINDS = {"locker": Kind(locker), "digest": Kind(digest, opaque_threads=True)}
