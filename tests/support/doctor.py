"""Plant a fault with a real graph, and ask the doctor about it."""

import shlex

from langchain_core.messages import AIMessage, ToolMessage

import tierscope
from support.cli import run


def examine(sources, check=None, *, now=None, **settings):
    with tierscope.open(sources, now=now, settings=tierscope.Settings(**settings)) as workspace:
        return workspace.doctor(checks=check)


def found(sources, check, **how):
    """The findings of one check, by subject."""
    return {finding.subject: finding for finding in examine(sources, check, **how).findings}


def alarms(sources, **how):
    return [(f.check, f.subject, f.message) for f in examine(sources, **how).findings if f.fails]


def mend(finding):
    run(*shlex.split(finding.fix)[1:], "--yes")


def reply(text="Done.", **details):
    return AIMessage(text, response_metadata={"model_name": "gpt-4o"}, **details)


def call(call_id, tool="search"):
    return reply("", tool_calls=[{"name": tool, "args": {}, "id": call_id}])


def searching(result):
    """A node that calls a tool, gets `result` and answers."""

    def node(state):
        call_id = f"call-{len(state['messages'])}"
        return {
            "messages": [call(call_id), ToolMessage(result, tool_call_id=call_id, name="search"), reply()]
        }

    return node


def prose(words):
    """About one token a word."""
    return " ".join(["the", "parcel", "went", "north", "again"][at % 5] for at in range(words))
