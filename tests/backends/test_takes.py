"""`why` asks each store what it takes in order to choose a fix, and that must load no writer."""

import subprocess
import sys

from support.graphs import agent, talk

WHY = """
import sys, tierscope
with tierscope.open(sys.argv[1:]) as workspace:
    diagnosis = workspace.why("second", expect="I prefer the cello to the piano.")
print(diagnosis.verdict, *(name for name in sys.modules if "backends" in name and "write" in name))
"""


def test_why_chooses_a_fix_without_loading_a_writer(chroma_fixture, tmp_path):
    graph = agent(tmp_path / "agent.db")
    talk(graph, "I prefer the cello to the piano.", thread="first", user_id="ann")
    talk(graph, "What should I play?", thread="second", user_id="ann")
    command = [sys.executable, "-c", WHY, tmp_path / "agent.db", chroma_fixture().path]
    assert subprocess.check_output(command, text=True).split() == ["not-promoted"]
