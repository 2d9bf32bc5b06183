"""None of these sentences is among those that the weights were fitted to."""

import pytest

from tierscope_core.text.speech_acts import chances


@pytest.mark.parametrize(
    ("speaker", "sentence", "act"),
    [
        ("assistant", "I have no note of your blood type.", "admission"),
        ("assistant", "Could you tell me your flat number?", "dodge"),
        ("assistant", "I don't know if the ferry will sail.", "answer"),
        ("assistant", "Your table is booked for eight.", "answer"),
        ("user", "What did I say my bike lock code was?", "recall"),
        ("user", "I already told you that I can't swim.", "objection"),
        ("user", "I forgot my lunch today.", "other"),
        ("user", "", "other"),
    ],
)
def test_the_likeliest_act(speaker, sentence, act):
    found = chances(speaker, sentence)
    assert (max(found, key=found.get), sum(found.values())) == (act, pytest.approx(1))
