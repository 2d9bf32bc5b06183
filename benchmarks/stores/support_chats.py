"""A support agent's threads and Store, with a failed turn in every third thread and no text said twice."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore

THREADS_OF_AN_OWNER = 5
GOODS = "tent stove kayak lantern jacket helmet compass hammock paddle saddle rucksack flask".split()
LOOKS = "red green blue light heavy folding spare waterproof insulated narrow padded grey".split()
TOWNS = "Leeds Porto Ghent Turin Malmo Graz Lyon Cork Split Basel Bergen Gdansk".split()
DETAILS = "locker code, membership number, invoice reference, gate code, policy number".split(", ")
TALK = [
    ("Is the {look} {good} in stock in {town}?", "Yes, {number} are in stock in {town}. Shall I hold one for you?"),
    ("How much is the {look} {good}?", "The {look} {good} costs {number} euros, with free delivery to {town}."),
    ("I am planning a trip to {town} with a {look} {good}.", "That sounds good. {town} has {number} km of trails."),
    ("Will it rain in {town} when I test the {good}?", "I don't know if it will rain in {town}. Pack a {look} cover."),
    ("I forgot my {look} {good} in {town}.", "I'm sorry to hear that. The lost property desk is on line {number}."),
    ("Compare the {look} {good} with model {number}.", "Model {number} is lighter, and the {look} {good} lasts longer."),
    ("Actually, make it the {look} {good}.", "Done. I changed the basket to the {look} {good}, item {number}."),
    ("Where is my {look} {good}, order {number}?", "Order {number} left {town} this morning, and should arrive soon."),
]  # fmt: skip


def build_support_chats(folder: Path, threads: int, turns: int) -> None:
    """The saver is called directly, with a checkpoint for each question and each reply, to build faster."""
    folder.mkdir()
    rng, start = random.Random(1), datetime.now(UTC) - timedelta(days=30)
    with (
        closing(sqlite3.connect(folder / "checkpoints.db", check_same_thread=False)) as of_threads,
        closing(sqlite3.connect(folder / "store.db", isolation_level=None)) as of_facts,
    ):
        saver, store = SqliteSaver(of_threads), SqliteStore(of_facts)
        store.setup()
        for connection in (of_threads, of_facts):
            connection.execute("PRAGMA synchronous=OFF")
        for number in range(threads):
            owner, nth = f"user-{number // THREADS_OF_AN_OWNER}", number % THREADS_OF_AN_OWNER
            began, told = start + timedelta(minutes=number), f"My {DETAILS[nth]} is {rng.randrange(10**6)}."
            store.put(("memories", owner), f"fact-{number}", {"content": told.replace("My", "The user's")})
            dated = f"{began + timedelta(seconds=1):%Y-%m-%d %H:%M:%S}"
            of_facts.execute(
                "UPDATE store SET created_at = ?1, updated_at = ?1 WHERE key = ?2 AND prefix = ?3",
                (dated, f"fact-{number}", f"memories.{owner}"),
            )
            script = [_small_talk(rng) for _ in range(turns)]
            call = {"name": "save_memory", "args": {"fact": told.replace("My", "The user's")}, "id": "c1"}
            saving = AIMessage("", tool_calls=[call]), ToolMessage("Saved.", tool_call_id="c1")
            script[0] = HumanMessage(told), *saving, AIMessage("I have noted that.")
            call = {"name": "search_memory", "args": {"query": DETAILS[nth]}, "id": "c2"}
            found = ToolMessage(told.replace("My", "The user's"), tool_call_id="c2")
            asking = HumanMessage(f"What is my {DETAILS[nth]}?"), AIMessage("", tool_calls=[call]), found
            script[turns // 3] = *asking, AIMessage(told.replace("My", "Your"))
            if nth in (1, 3) if number % 10 < 5 else nth == 2:
                reply = AIMessage(f"I don't have your {DETAILS[nth - 1]} on file. Could you give it to me?")
                script[turns // 2] = HumanMessage(f"Remind me, what was my {DETAILS[nth - 1]}?"), reply
            _write(saver, f"thread-{number}", owner, began, script)


def _small_talk(rng: random.Random) -> tuple:
    words = {"good": rng.choice(GOODS), "look": rng.choice(LOOKS), "town": rng.choice(TOWNS)}
    question, reply = (text.format(number=n, **words) for n in [rng.randrange(9999)] for text in rng.choice(TALK))
    return HumanMessage(question), AIMessage(reply)


def _write(saver: SqliteSaver, thread: str, owner: str, began: datetime, script: list[tuple]) -> None:
    config, messages = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}, []
    for step, message in enumerate(message for turn in script for message in turn):
        message.id = f"{thread}-{step}"
        messages.append(message)
        checkpoint = empty_checkpoint() | {"channel_values": {"messages": messages}}
        checkpoint["ts"] = (began + timedelta(seconds=step)).isoformat()
        config = saver.put(config, checkpoint, {"source": "loop", "step": step, "user_id": owner}, {})
