import json
import re
from datetime import timedelta

import jsonschema
import pytest
import yaml

from support import ROOT
from tierscope_core.errors import InvalidInput
from tierscope_core.metadata.conventions import Conventions
from tierscope_core.settings import Settings
from tierscope_rules.describe import describe
from tierscope_rules.loader import load_rules
from tierscope_rules.patterns import Pattern
from tierscope_rules.schema import ACTIONS, action_of, rules_schema
from tierscope_rules.starter import starter_text

PAGE = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
DOCUMENTED = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
STARTERS = [file.read_text("utf-8") for file in sorted(ROOT.glob("rules/tierscope_rules/starters/*.yaml"))]
DEMO = (ROOT / "console/tierscope_console/demo/rules.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("body", "column", "says"),
    [
        ("expier: {}", 15, 'Did you mean "expire"?'),
        ("expire: {after: 30 dys}", 31, "Write it like 30d"),
        ("expire: {after: 30}", 31, "Write it like 30d"),
        ("expire: {after: 0d}", 31, "no time at all"),
        ("expire: {after: -3d}", 31, "between zero"),
        ("expire: {after: 6M}", 31, "minutes or months"),
        ("expire: {after: '1,5d'}", 31, "two ways"),
        ("expire: {after: }", 24, "the value is missing"),
        ("expire: {then: archiv}", 30, 'Did you mean "archive"?'),
        ("expire: {or_never_used: true}", 39, "unused_for"),
        ("expire: {}, expire: {}", 27, "already set"),
        ("enabled: true", 5, "has no action"),
        ("expire: {}, decay: {half_life: 1d}", 34, "also has expire"),
        ("where: {collection: }, expire: {}", 23, "the value is missing"),
        ("where: {metadata: {a: null}}, expire: {}", 34, "the value is missing"),
        ("where: {text: '('}, expire: {}", 29, "not a regular expression"),
        ("where: {text: ''}, expire: {}", 29, "matches everything"),
        ('where: {text: "\\bI"}, expire: {}', 29, "single quotes"),
        ("where: {text: '(a+)+$'}, expire: {}", 29, "for ever"),
        ("supersede: {key: [owner, slot]}", 40, 'Did you mean "metadata.slot"?'),
        ("supersede: {key: [ownr]}", 33, 'Did you mean "owner"?'),
        ("supersede: {key: []}", 32, "empty"),
        ("decay: {half_life: 1d, below: 1}", 45, "does not fit"),
        ("promote: {to: {collection: c}}", 24, "match"),
        ("promote: {match: x, to: {}}", 39, "collection"),
        ("promote: {extractor: x, to: {collection: c}}", 36, "MODULE:NAME"),
        ("retain: {}", 23, "keep_last"),
        ("retain: {keep_last: 0}", 35, "does not fit"),
        ("where: {kind: episodic}, retain: {keep_last: 1}", 29, "threads"),
    ],
)
def test_a_fault_names_its_place_and_the_way_out(load_text, body, column, says):
    with pytest.raises(InvalidInput) as caught:
        load_text(f"rules:\n  - {{name: r, {body}}}\n")
    assert f"rules.yaml:2:{column}: " in str(caught.value)
    assert says in str(caught.value)
    assert str(caught.value).endswith(" No rule was run.")


def test_two_rules_cannot_share_a_name(load_text):
    with pytest.raises(InvalidInput, match=r":3:12: .* on line 2"):
        load_text("rules:\n  - {name: a, expire: {}}\n  - {name: A, expire: {}}\n")


def test_a_newer_file_is_named_as_such_rather_than_by_its_unknown_keys(load_text):
    with pytest.raises(InvalidInput, match=r":2:10: .*version 2.*upgrade"):
        load_text("schedule: daily\nversion: 2\n")


def test_an_alias_bomb_is_refused(load_text):
    lines = ["a0: &a0 [x, x]"] + [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]" for n in range(1, 12)]
    with pytest.raises(InvalidInput, match=r"aliases included.*No rule was run"):
        load_text("\n".join(lines))


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(load_text, tmp_path):
    typed = "Rules:\r\n\r\n- Name: a\r\n  Expire:\r\n    After: 30 Days\r\n    Then: Archive\r\n"
    (tmp_path / "typed.yaml").write_bytes(typed.encode("utf-8-sig"))
    clean = load_text("rules: [{name: a, expire: {after: 30d, then: archive}}]")
    assert load_rules(tmp_path / "typed.yaml") == clean
    assert (clean.rules[0].expire.after, clean.limits.max_deletes) == (timedelta(days=30), 500)
    assert describe(clean.rules[0]) == "Archive facts older than 30d."


@pytest.mark.parametrize(
    "source", [r"(a+)+$", r"(\w+\s?)*$", r"(a|aa)+$", r"^(a*)*b", r"(\p{L}+)+!", r"(a{999}){999}"]
)
def test_runaway_patterns_are_refused(source):
    with pytest.raises(ValueError, match=r"for ever|too many"):
        Pattern(source)


@pytest.mark.parametrize(
    ("source", "text", "found"),
    [
        (r"\bi prefer\b", "I PREFER tea", True),
        (r"(?-i)Tea", "tea", False),
        (r"(\w+ )+tea", "I like tea", True),
        (r"(\d{1,3}\.){3}\d+", "10.0.0.1", True),
    ],
)
def test_ordinary_patterns_match_in_any_case(source, text, found):
    assert Pattern(source).search(text) is found


def test_the_published_schema_is_current():
    """To renew it: tierscope rules schema > rules/rules.schema.json"""
    assert json.loads((ROOT / "rules/rules.schema.json").read_text(encoding="utf-8")) == rules_schema()


@pytest.mark.parametrize("rule", [{}, {"expier": {}}, {"expire": {"after": "soon"}}, {"retain": {}}])
def test_the_schema_marks_faults(rule):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"rules": [{"name": "r", **rule}]}, rules_schema())


@pytest.mark.parametrize("text", [*DOCUMENTED, DEMO, *STARTERS], ids=lambda _: "")
def test_every_shipped_and_documented_example_is_valid(load_text, text):
    assert all(describe(rule).endswith(".") for rule in load_text(text).rules)
    jsonschema.validate(yaml.safe_load(text), rules_schema())


def test_the_reference_shows_every_action_and_names_every_key(load_text):
    assert {action_of(rule) for text in DOCUMENTED for rule in load_text(text).rules} == set(ACTIONS)
    keys = {key for section in rules_schema()["$defs"].values() for key in section["properties"]}
    assert {key for key in keys if not re.search(rf"`(\w+\.)?{key}\b", PAGE)} == set()


@pytest.mark.parametrize("collection", ["facts", "null", "a: b # c\n- d", "記憶\u2028\x1b"])
def test_the_starter_fits_the_keys_found_and_only_archives_what_has_expired(load_text, collection):
    metadata = {"userId": "ann", "Slot": "home", "last_accessed": 1.7e9}
    fact = Conventions(Settings()).fact(
        id="a", collection=collection, source="s", text="t", metadata=metadata
    )
    text = starter_text([fact], [collection], [], Conventions(Settings()))
    rules = {rule.name: rule for rule in load_text(text).rules}
    assert [describe(rule) for rule in rules.values() if rule.enabled] == [
        "Archive facts past their own expiry."
    ]
    assert rules["newest-wins"].supersede.key[-1] == "metadata.Slot"
    assert rules["recurring-preferences"].promote.to.collection == collection
    assert "unused" in rules
    assert "userId: the owner" in text


def test_the_starter_for_an_empty_store_is_valid(load_text):
    actions = {
        action_of(rule) for rule in load_text(starter_text([], [], None, Conventions(Settings()))).rules
    }
    assert actions == {"expire", "supersede", "consolidate", "decay"}
