import pytest

from tierscope.embedding.sentences import SentenceModel
from tierscope_core.text.questions import ANSWERS, Question
from tierscope_core.text.statements import read


@pytest.mark.parametrize("by_meaning", [True, False])
@pytest.mark.parametrize(
    ("question", "statement", "answers"),
    [
        ("What's my loyalty number?", "Loyalty number: 88213", True),
        ("Where do I live?", "We moved to Bristol", True),
        ("Email it to my dentist.", "The user's dentist is Dr Achebe", True),
        ("What's my passport number?", "My loyalty number is 88213", False),
        ("What's my wifi password?", "The wifi network is called Badger", False),
        ("What is my trailer's number?", "Trailer height is 4.4 m", False),
        ("Who is my farrier?", "The farrier comes every six weeks", False),
        ("When is my sister's birthday?", "My birthday is on 3 May", False),
        ("Is it busy in Leeds?", "I live in Leeds", False),
    ],
)
def test_a_statement_answers_only_for_the_very_thing_that_is_asked(question, statement, answers, by_meaning):
    meaning = SentenceModel(None, pytest.fail).meaning() if by_meaning else None
    assert (Question(question, None).fit(read(statement), meaning) >= ANSWERS) == answers
