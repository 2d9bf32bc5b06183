import pytest
from genai_prices import Usage, calc_price
from langchain_core.messages import AIMessage

import tierscope
from support.cli import run
from support.graphs import agent, talk
from tierscope.context.prices import input_cost, window_of
from tierscope_core.settings import Settings


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("gpt-5.1", 272_000),
        ("gpt-5-2025-08-07", 272_000),
        ("azure/gpt-5.4-mini", 272_000),
        ("openai:gpt-5.3-codex", 272_000),
        ("gpt-5.4", 922_000),
        ("gpt-5.5", 922_000),
        ("us.openai.gpt-5.6-sol", 922_000),
        ("gpt-6-sol", 922_000),
        ("gpt-5.2-chat-latest", 128_000),
        ("gpt-4.1-mini", 1_047_576),
        ("gpt-4o", 128_000),
        ("claude-haiku-4-5", 200_000),
        ("claude-opus-4-7", 1_000_000),
        ("models/gemini-2.5-pro", 1_048_576),
        ("gemini-2.5-flash-preview-tts", 8192),
        ("home-made", None),
    ],
)
def test_the_window_is_the_input_limit(model, window):
    assert window_of(model, Settings()) == window
    assert window_of(model, Settings(window=400_000)) == 400_000


def list_price(tokens, model):
    return float(calc_price(Usage(input_tokens=tokens), model).input_price)


@pytest.mark.parametrize("model", ["gpt-5.4", "claude-sonnet-4-5", "gemini-1.5-pro", "gpt-4o"])
def test_a_request_costs_what_the_price_list_says_on_both_sides_of_a_tier(model):
    for tokens in (0, 1000, 128_001, 200_000, 200_001, 271_999, 272_000, 272_001, 900_000):
        assert input_cost(tokens, model, Settings()) == pytest.approx(list_price(tokens, model))


def test_each_request_of_a_thread_is_priced_by_its_own_size_and_model(tmp_path):
    requests = [(100_000, "gpt-4o-mini"), (200_000, "gpt-5.4"), (200_000, "gpt-5.4"), (461_000, "gpt-5.4")]
    for tokens, model in requests:
        usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
        reply = AIMessage("Noted.", usage_metadata=usage, response_metadata={"model_name": model})
        talk(agent(tmp_path / "agent.db", agent=lambda state, reply=reply: {"messages": [reply]}), "Hello")
    with tierscope.open(tmp_path / "agent.db") as workspace:
        own, asked = workspace.threads.usage("t"), workspace.threads.usage("t", model="gpt-4o")
    assert own.input_cost == pytest.approx(sum(list_price(*request) for request in requests))
    assert asked.input_cost == pytest.approx(sum(list_price(tokens, "gpt-4o") for tokens, _ in requests))
    assert "50.0% of the window" in run("context", "t", "-s", tmp_path / "agent.db").stdout
