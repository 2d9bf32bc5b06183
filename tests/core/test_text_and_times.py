import json
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tierscope.context.tokens import Tokenizer, tokenizer_for
from tierscope_core.errors import InvalidInput
from tierscope_core.kit.chat_formats import read_message
from tierscope_core.kit.metadata_writer import spelled_like
from tierscope_core.safety.display import inert
from tierscope_core.safety.secrets import MASK, mask, mask_values
from tierscope_core.util.times import stored_time, typed_duration, typed_time
from tierscope_core.util.to_json import to_json

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
AWKWARD = st.text(st.characters(categories=["Cc", "Cf", "Zl", "Ll"]))
BIDI = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\u200e\u200f")


@given(AWKWARD)
def test_nothing_that_a_terminal_obeys_is_shown_yet_json_stays_exact(text):
    for output in (inert(text), to_json(text)):
        assert not [c for c in output if c in BIDI or (unicodedata.category(c) == "Cc" and c != "\n")]
    assert json.loads(to_json(text)) == text


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("key sk-ant-api03-abcdefgh12345678ABCDEFGH", "abcdefgh1234"),
        ("my password is hunter2.", "hunter2"),
        ('{"password": "correcthorse"}', "correcthorse"),
        ("postgresql://app:s3cr@t@db/x", "s3cr"),
        ("https://h/x?token=abcdef&y=1", "abcdef"),
        ("Authorization: Bearer abc123abc123abc123abc", "abc123"),
        ("AKIAIOSFODNN7EXAMPLE", "IOSFODNN"),
        ("sk-proj-abcdefghijklmnopqrstuvwx", "abcdefgh"),
        ("the password for the router is hunter2", "hunter2"),
        ("Her API key for Stripe is a1b2c3d4e5", "a1b2c3"),
        ('my password is "correct horse"', "horse"),
        ("Server=db;Pwd=s3cret;", "s3cret"),
        ("token: 9f8e7d6c5b4a39281706f5e4", "9f8e7d"),
        ("Authorization: Basic dXNlcjpwYXNzd29yZA==", "dXNlcj"),
        ("https://hooks.slack.com/services/T000/B000/abcdefghijklmnop", "abcdefgh"),
        ("card 4111 1111 1111 1111 exp 12/29", "1111"),
        ("My SSN is 078-05-1120", "1120"),
    ],
)
def test_secrets_are_masked(text, secret):
    assert secret not in mask(text)
    assert MASK in inert(text)


@pytest.mark.parametrize(
    "text",
    [
        "My password is wrong.",
        "I forgot my password: help",
        "Refund RF-48213",
        "The password is 8-20 characters long.",
        "api_key=None, password=False, PWD=/srv/app",
        "https://example.com:8080?ref=a@b.com",
        "next page token: CAoQAA123456CAoQAA123456",
        "the card ending 4242, order 4111111111111111",
        "the task-management-system-v2 page",
    ],
)
def test_ordinary_text_is_not_masked(text):
    assert mask(text) == text


def test_values_are_masked_by_their_key():
    masked = mask_values({"openai_api_key": "abc", "max_tokens": 5, "a": [{"Password": "x"}]})
    assert masked == {"openai_api_key": MASK, "max_tokens": 5, "a": [{"Password": MASK}]}


@pytest.mark.parametrize(
    "spelling",
    [
        1773144000,
        1773144000.0,
        1773144000000,
        1773144000_000_000,
        1773144000_000_000_000,
        "1773144000000000000",
        "Tue, 10 Mar 2026 12:00:00 GMT",
        "10 Mar 2026 07:00 -0500 (EST)",
        "2026/03/10 12:00",
        "10-Mar-2026 12:00:00",
        "March 10, 2026, 12:00 UTC",
        "1773144000",
        "2026-03-10T12:00:00Z",
        "2026-03-10 21:00:00+09:00",
    ],
)
def test_stored_time_spellings(spelling):
    assert stored_time(spelling) == NOW


@pytest.mark.parametrize("never", [253402300799000, 999999999999999, 2**53 - 1, 2**63 - 1])
def test_a_number_that_stands_for_never_is_not_in_the_past(never):
    assert (stored_time(never) or NOW) >= NOW


@pytest.mark.parametrize(
    "text",
    ["10 Mar 2026 01:00 PM", "10 Mar 2026 12:00 CET", "31 Feb 2026 12:00 GMT", "3/4/2026", "1 Foo 2026"],
)
def test_a_time_that_would_be_misread_is_no_time(text):
    assert stored_time(text) is None


@pytest.mark.parametrize(
    ("example", "written"),
    [
        (1700000000_000_000, 1773144000_000_000),
        (1700000000_000_000_000, 1773144000_000_000_000),
        ("Mon, 01 Jan 2024 00:00:00 GMT", "Tue, 10 Mar 2026 12:00:00 GMT"),
        ("Mon, 01 Jan 2024 00:00:00 +0100", "Tue, 10 Mar 2026 13:00:00 +0100"),
    ],
)
def test_a_time_is_written_as_the_store_spells_it(example, written):
    assert spelled_like(NOW, example) == written


@pytest.mark.parametrize("junk", ["", 0, "last Tuesday", True, None, float("nan"), 1e300, [1]])
def test_junk_is_no_time(junk):
    assert stored_time(junk) is None


@pytest.mark.parametrize(
    ("text", "hours_ago"), [("2026-03-10", 12), ("2h", 2), ("yesterday 3pm", 21), ("2026-03-10t11:00z", 1)]
)
def test_typed_times(text, hours_ago):
    assert typed_time(text, NOW) == NOW - timedelta(hours=hours_ago)


@pytest.mark.parametrize(
    ("text", "cause"), [("01/02/2026", "day first"), ("42", "not a time"), ("", "not a time")]
)
def test_unclear_times_are_refused(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        typed_time(text, NOW)


@pytest.mark.parametrize(("text", "hours"), [("90m", 1.5), ("30D", 720), ("2 weeks", 336), ("1d12h", 36)])
def test_durations(text, hours):
    assert typed_duration(text) == timedelta(hours=hours)


@pytest.mark.parametrize("text", ["30 dys", "6M", "-1d", "30", "9" * 400 + "d"])
def test_unclear_durations_are_refused(text):
    with pytest.raises(InvalidInput):
        typed_duration(text)


@pytest.mark.parametrize(
    ("model", "encoding", "exact"),
    [
        ("gpt-4o-mini-2024-07-18", "o200k_base", True),
        ("openai:gpt-4-turbo", "cl100k_base", True),
        ("ft:gpt-3.5-turbo:acme::1", "cl100k_base", True),
        ("openai/o3", "o200k_base", True),
        ("claude-sonnet-4-5", "o200k_base", False),
        (None, "o200k_base", False),
    ],
)
def test_counts_are_exact_only_for_known_tokenizers(model, encoding, exact):
    assert tokenizer_for(model) == Tokenizer(encoding, exact)


def test_counts_match_known_values_and_survive_a_lone_surrogate():
    assert tokenizer_for("gpt-4").count(["tiktoken is great!", "", "\ud800"]) == [6, 0, 1]


def test_openai_and_anthropic_shapes_give_the_same_call():
    function = {"name": "f", "arguments": '{"a": 1}'}
    openai = read_message(
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": function}]}
    )
    block = {"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1}}
    assert read_message({"role": "assistant", "content": [block]}) == openai
    assert openai.full_text == 'f({"a": 1})'
