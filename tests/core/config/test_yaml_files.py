from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Meta, Struct

from tierscope_core.config.yaml_files import YamlFile
from tierscope_core.errors import InvalidInput
from tierscope_core.util.times import typed_duration


class Expire(Struct):
    older_than: timedelta | None = None
    then: Literal["delete", "archive"] = "delete"


class Rule(Struct):
    name: str
    expire: Expire | None = None
    review: bool = True
    metadata: dict[str, Any] = {}
    key: str | list[str] = ""

    def __post_init__(self):
        if self.name == "reserved":
            raise ValueError("that name is taken. Choose another.")


class Rules(Struct):
    rules: tuple[Rule, ...] = ()
    cap: Annotated[int, Meta(gt=0)] | None = None
    below: float = 0.1


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    file = tmp_path_factory.mktemp("yaml") / "r.yaml"

    def load(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return YamlFile(file, {timedelta: typed_duration}).load(Rules)

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_file_as_people_type_it_gives_the_clean_result(load, encoding):
    text = "---\r\nCAP: '8,000'\r\nRules:\r\n- Name: a\r\n  review: No\r\n  expire: {Older-Than: 2 days, then: Archive}\r\n-\r\n---\r\n"  # noqa: E501
    expected = Rules((Rule("a", Expire(timedelta(days=2), "archive"), review=False),), cap=8000)
    assert load(text.encode(encoding)) == expected


@pytest.mark.parametrize("text", ["", "# nothing\n", "rules:\ncap:\nbelow: ~\n", "rules: []"])
def test_empty_files_and_sections_give_the_defaults(load, text):
    assert load(text) == Rules()


def test_bare_section_is_present_and_null_is_absent(load):
    rules = load("rules:\n- {name: a, expire: }\n- {name: b, expire: null}").rules
    assert [rule.expire for rule in rules] == [Expire(), None]


@pytest.mark.parametrize("typed", ["1.10", "007", "no", "2026-02-30", "12:30", "1e3"])
def test_text_stays_as_typed_and_a_lone_item_is_a_list(load, typed):
    assert load(f"rules:\n  name: {typed}").rules == (Rule(typed),)


def test_free_form_keys_and_values_are_kept(load):
    metadata = "{User-Id: 7, user_id: '7', c: NO, d: 2026-01-01, e: [true, 1.5]}"
    [rule] = load(f"rules: {{name: a, key: [x], metadata: {metadata}}}").rules
    assert rule.metadata == {"User-Id": 7, "user_id": "7", "c": "NO", "d": "2026-01-01", "e": [True, 1.5]}
    assert rule.key == ["x"]


def test_merged_keys_give_way_to_own(load):
    rules = load("rules:\n- &a {name: a, review: off}\n- {name: b, <<: *a}").rules
    assert rules[1] == Rule("b", review=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cap: 1\nrulez: []", 'r.yaml:2:1: unknown key "rulez". Did you mean "rules"?'),
        (
            "rules:\n- name: a\n  expire:\n  then: delete",
            ':4:3: rules: unknown key "then". Indent it under "expire:"',
        ),
        ("later: 1\nVersion: 2", ":2:10: version: the file is of version 2"),
        ("rules:\n-\n- name: a\n- name: reserved", ":4:3: rules: that name is taken"),
        ("cap: 1\nCap: 2", ':2:1: "Cap" is already set on line 1'),
        ("cap: 0", ':1:6: cap: "0" does not fit. Write a whole number >= 1.'),
        ("cap: 128.000", ':1:6: cap: "128.000" is not a whole number'),
        ("below: 0,5", ':1:8: below: "0,5" is not a number'),
        ("below: nan", ':1:8: below: "nan" is not a number'),
        ("cap: [1]", ":1:6: cap: expected a single value, not a list"),
        ("cap:1", ':1:1: expected keys and values, not "cap:1"'),
        ("rules:\n- review: true", ':2:3: rules: "name" is missing'),
        ("rules:\n- name: reserved", ":2:3: rules: that name is taken"),
        ("rules: {name: a, expire: {older_than: 30 dys}}", ':1:39: older_than: "30 dys" is not a duration'),
        ("rules: {name: a, expire: {then: archiv}}", 'Did you mean "archive"?'),
        ("rules:\n\t- a", "Indent with spaces"),
        ("cap: 'a\n\nbelow: 1\n", ":1:6: while scanning a quoted scalar"),
        ("cap: 1\n---\ncap: 2", ":3:1: a second document"),
        ("cap: !!python/name:os.getcwd ''", ":1:6: tags are not read"),
        ("rules: &a [*a]", ":1:12: this alias is inside what it names"),
        (b"cap: caf\xe9\n", "Save it as UTF-8"),
        pytest.param("cap: " + "[" * 100_000, "nested more than 32", id="deep"),
        pytest.param("#" * 1_100_000, "limit of 1 MB", id="large"),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            "more than 20,000 values",
            id="alias bomb",
        ),
        pytest.param(
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)),
            "nested more than 32",
            id="deep through aliases",
        ),
    ],
)
def test_fault_is_located_and_explained(load, text, message):
    with pytest.raises(InvalidInput) as raised:
        load(text)
    assert message in str(raised.value)


def test_later_errors_point_at_the_value_or_the_section_that_lacks_it(tmp_path):
    (tmp_path / "r.yaml").write_text("rules:\n- name: a\n-\n- NAME: b\n")
    document = YamlFile(tmp_path / "r.yaml")
    document.load(Rules)
    assert "r.yaml:4:3: then: " in str(document.error(("rules", 1, "expire", "then"), "needed."))
    assert str(document.error(("rules", 1, "name"), "used twice.")).endswith("r.yaml:4:9: name: used twice.")


PIECES = [
    "rules",
    "name",
    "cap",
    "metadata",
    "<<",
    ": ",
    "\n",
    "  ",
    "- ",
    "? ",
    "&a ",
    "*a",
    "---",
    *"[]{},'\"!|1~%\\",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_loads_or_is_refused_with_a_message(load, text):
    with suppress(InvalidInput):
        assert isinstance(load(text), Rules)
