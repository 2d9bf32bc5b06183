"""The writes of the Facts tab."""

import json
import os
from typing import Any

from tierscope import Fact, InvalidInput, NotFound, Plan, Workspace, to_json
from tierscope_console.tui.writes.request import Form, FormField, Submission, WriteRequest, fixed_form
from tierscope_core.safety.secrets import mask_values

_DURATIONS = "such as 90m, 12h, 30d or 2w"


def edit(workspace: Workspace, fact: Fact) -> WriteRequest:
    stored = to_json(fact.metadata or {})

    def plan(submission: Submission) -> Plan:
        text = submission.typed["text"] if "text" in submission.changed else None
        metadata = _changed_keys(_metadata(stored), _metadata(submission.typed["metadata"]))
        if text is None and not metadata:
            return Plan(summary=f"Edit fact {fact.id}")
        return workspace.plan.facts.edit(_fresh(workspace, fact), text=text, metadata=metadata)

    text = FormField("text", "Text", fact.text or "", kind="text")
    masked = to_json(mask_values(fact.metadata or {}))
    metadata = FormField("metadata", "Metadata", stored, kind="text", secret=masked != stored)
    return WriteRequest(plan, fixed_form(f"Edit fact {fact.id}", text, metadata))


def add(workspace: Workspace, beside: Fact | None) -> WriteRequest:
    def form() -> Form:
        names = sorted({collection.name for collection in workspace.facts.collections()})
        fields = [
            FormField("text", "Text", kind="text"),
            FormField("collection", "Collection", beside.collection if beside else next(iter(names), "")),
            FormField("owner", "Owner", (beside.owner or "") if beside else "", "optional"),
            FormField("kind", "Kind", hint="optional: episodic, semantic or procedural"),
            FormField("ttl", "Expires in", hint=f"optional, {_DURATIONS}"),
            FormField("metadata", "Metadata", hint='optional, such as {"topic": "travel"}'),
        ]
        return Form("Add a fact", fields)

    def plan(submission: Submission) -> Plan:
        typed = submission.typed
        return workspace.plan.facts.add(
            typed["collection"].strip(),
            typed["text"],
            owner=typed["owner"].strip() or None,
            kind=typed["kind"].strip() or None,
            ttl=typed["ttl"].strip() or None,
            metadata=_metadata(typed["metadata"]),
            source=beside.source if beside and "collection" not in submission.changed else None,
        )

    return WriteRequest(plan, form)


def ttl(workspace: Workspace, fact: Fact) -> WriteRequest:
    return WriteRequest(
        lambda submission: workspace.plan.facts.ttl(_fresh(workspace, fact), submission.typed["ttl"]),
        fixed_form(
            f"Expiry of fact {fact.id}", FormField("ttl", "Expires in", hint=f"{_DURATIONS}; none for never")
        ),
    )


def toggle_pin(workspace: Workspace, fact: Fact) -> Plan:
    return workspace.plan.facts.unpin(fact) if fact.pinned else workspace.plan.facts.pin(fact)


def import_file(workspace: Workspace) -> WriteRequest:
    def plan(submission: Submission) -> Plan:
        typed = submission.typed
        if not typed["file"].strip():
            raise InvalidInput("Name the file to import.")
        return workspace.plan.facts.import_file(
            os.path.expanduser(typed["file"].strip()),  # noqa: PTH111 - Path's own raises on ~nobody
            collection=typed["collection"].strip() or None,
            replace=bool(typed["replace"]),
        )

    form = fixed_form(
        "Import facts",
        FormField("file", "File", hint="JSON or CSV: an export, or written by hand"),
        FormField("collection", "Collection", hint="optional: the file names each fact's own"),
        FormField("replace", "Replace", hint="facts that are there, but differ", kind="switch"),
    )
    return WriteRequest(plan, form)


def _fresh(workspace: Workspace, fact: Fact) -> Fact:
    """The agent may have written while the user typed, and the diff must start from what is stored."""
    found = workspace.facts.get(fact.id, collection=fact.collection, source=fact.source)
    if found.id != fact.id:
        raise NotFound(f"Fact {fact.id} has been deleted meanwhile.")
    return found


def _metadata(typed: str) -> dict[str, Any]:
    try:
        parsed = json.loads(typed.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The metadata is not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise InvalidInput('The metadata must be a JSON object, such as {"topic": "travel"}.')
    return parsed


def _changed_keys(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    # Compared as JSON, since Python takes 1, 1.0 and true for equal.
    return {
        key: after.get(key)
        for key in {**before, **after}
        if json.dumps(before.get(key)) != json.dumps(after.get(key))
    }
