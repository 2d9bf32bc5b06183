from collections import Counter

import tierscope
from support.graphs import agent, talk
from support.tui import running
from tierscope_console.tui.tabs import throttle
from tierscope_console.tui.tabs.rules.forecast import WEEKS

OVER_THE_CAP = """\
version: 1
limits: {max_deletes: 1}
rules:
  - {name: honour-ttl, expire: {}}
  - {name: old-news, expire: {after: 1d, then: archive}}
"""


def rows(listing):
    return [listing.row(at) for at in range(listing.total)]


def words(ui):
    return " ".join(ui.screen.split())


def apply_rules(folder):
    with tierscope.open(folder) as workspace:
        workspace.apply(workspace.rules.plan().plan)


async def test_each_rule_shows_its_matches_and_forecast_and_leads_to_the_fact(on_demo):
    async with on_demo() as ui:
        tab, rules = ui.rules, ui.app.workspace.rules
        plan, weeks = rules.plan(), rules.forecast(WEEKS)
        await ui.press("4")
        assert [row.name for row in rows(tab.rules)[1:]] == [rule.name for rule in rules.list()]
        assert (
            sum(tab.forecast.counts, Counter()) == sum((Counter(w.by_rule) for w in weeks), Counter()) != {}
        )
        for rule in rules.list():
            await ui.press("j")
            assert rule.description[:40] in ui.screen
            actions = [
                each for each in (*plan.actions, *plan.review, *plan.deferred) if each.rule == rule.name
            ]
            assert {(each.fact, each.reason) for each in actions} <= {
                (r.id, r.reason) for r in rows(tab.items)
            }
            assert {row.rule for row in rows(tab.items)} <= {rule.name}
        await ui.press("g", "enter", "enter")
        first = plan.actions[0]
        assert (ui.main.tab, [fact.id for fact in rows(ui.facts.rows)]) == (ui.facts, [first.fact])
        assert f"{first.rule} will {first.outcome} it at the next run" in ui.facts.detail.content.plain
        await ui.press("escape")
        assert "goes" in ui.screen
        assert ui.facts.rows.due.keys() == rules.due().keys()
        await ui.enter("slash", f"id:{first.fact[:-1]}")
        assert "No fact fits" in ui.screen


async def test_rules_are_applied_and_an_archived_fact_is_restored(demo_copy):
    async with running(demo_copy, size=(80, 24)) as ui:
        workspace = ui.app.workspace
        gone = {action.fact for action in workspace.rules.plan().actions if action.outcome == "archive"}
        await ui.press("4", "A", "y")
        assert not gone & {fact.id for fact in workspace.facts.list()}
        await ui.press("r")
        assert ui.app.screen is ui.main
        assert {item.id for item in rows(ui.rules.items)} == gone != set()
        chosen = ui.rules.items.current
        await ui.press("r", "y")
        assert workspace.facts.show(chosen.id).text == chosen.text
        assert chosen not in rows(ui.rules.items)


async def test_a_candidate_leads_to_its_evidence_and_is_edited_approved_or_rejected(demo_copy):
    apply_rules(demo_copy)
    async with running(demo_copy, size=(80, 24)) as ui:
        workspace = ui.app.workspace
        queue = workspace.review.list()
        at, item = next((at, item) for at, item in enumerate(queue) if item.evidence[0].message)
        await ui.press("4", "v", *"j" * at, "enter", "enter")
        said = item.evidence[0]
        assert (ui.timeline.thread.id, ui.timeline.entries.current.message) == (said.thread, said.message)
        await ui.press("4", "e")
        await ui.fill(text="Likes quiet rooms")
        await ui.press("y")
        assert [fact.owner for fact in workspace.facts.list(text="Likes quiet rooms")] == [item.owner]
        assert len(workspace.review.list()) == len(rows(ui.rules.items)) == len(queue) - 1
        await ui.press("z", "y", "g")
        first = ui.rules.items.current
        await ui.press("d", "y")
        assert first.id not in {each.id for each in (*workspace.review.list(), *workspace.facts.list())}
        await ui.press("z", "y", "g", "a", "y")
        assert workspace.facts.show(first.id).text == first.text


async def test_a_saved_file_is_followed_through_a_fault_and_over_the_cap(demo_copy):
    async with running(demo_copy) as ui:
        file = ui.app.workspace.rules.file
        await ui.press("4")
        file.write_text("version: 1\nrules:\n  - name: x\n    expire: {after: 30 dys}\n")
        await ui.until(lambda: ui.rules.rules.problem)
        assert "rules.yaml:4:21" in ui.rules.rules.problem
        assert "dys" in ui.screen
        assert rows(ui.rules.items) == []
        file.write_text(OVER_THE_CAP)
        await ui.until(lambda: "old-news" in ui.screen)
        assert "max_deletes" in ui.screen
        await ui.press("A", "y")
        assert ui.app.workspace.journal.list() == []


async def test_with_no_file_it_offers_a_starter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    talk(agent(tmp_path / "a.db"), "hello")
    async with running(tmp_path / "a.db", size=(80, 24)) as ui:
        await ui.press("4")
        assert "Press I for a starter" in words(ui)
        await ui.press("I")
        assert ui.rules.rules.total - 1 == len(ui.app.workspace.rules.list()) > 0


async def test_a_busy_agent_is_judged_again_only_after_a_rest(on_demo, monkeypatch):
    clock, plans = [0], []
    monkeypatch.setattr(throttle, "monotonic", lambda: clock[0])
    async with on_demo(size=(80, 24)) as ui:
        plan = ui.app.workspace.rules.plan

        def slow_plan(**options):
            plans.append(clock[0])
            clock[0] += 3
            return plan(**options)

        monkeypatch.setattr(ui.app.workspace.rules, "plan", slow_plan)
        await ui.press("4")
        for clock[0] in (4, 10, 34, 36):
            ui.rules.stores_changed(threads=True, facts=True)
            await ui.settle()
        assert plans == [0, 36]
