"""Play the game with both seekers, and record what each sends."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Lock

from langchain_core.messages import HumanMessage

from tierscope.recorder import Recorder
from tierscope_console.demo.clock import BackdatingSaver, PastClock
from tierscope_console.demo.folder import FACTS, REQUESTS, THREADS_OF
from tierscope_console.demo.hunt.game import play
from tierscope_console.demo.hunt.seekers import EventLog, ScriptedSeeker, belief_seeker, transcript_seeker


def play_hunt(folder: Path, writing: Lock) -> None:
    events, model = play(), ScriptedSeeker()
    clock = PastClock(datetime.now(UTC) - timedelta(minutes=10))
    with (
        closing(sqlite3.connect(folder / THREADS_OF["hunt"], check_same_thread=False)) as connection,
        Recorder(folder / REQUESTS, clock=clock.now) as recorder,
        clock.dating_checkpoint_ids(),
    ):
        saver = BackdatingSaver(connection)
        seekers = {
            "transcript": transcript_seeker(model, saver),
            "beliefs": belief_seeker(model, saver, EventLog(folder / FACTS, clock.now), events),
        }
        for event in events:
            for name, seeker in seekers.items():
                run = {"thread_id": f"hunt-{name}", "user_id": f"{name}-seeker"}
                with writing:
                    seeker.invoke(
                        {"messages": [HumanMessage(event.report)]},
                        {"configurable": run, "callbacks": [recorder]},
                    )
