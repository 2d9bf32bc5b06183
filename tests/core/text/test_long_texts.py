import pytest

from tierscope_core.text.long_texts import READ_WHOLE, narrowed
from tierscope_core.text.query import Query
from tierscope_core.text.support import support, support_by_sentence
from tierscope_core.text.thresholds import SURE

FILLER = "".join(f"The red tent {n} is in stock, and the locker has a code. " for n in range(1500))


@pytest.mark.parametrize(
    ("claim", "said"),
    [
        ("My locker code is 4471.", "My locker code is 4471."),
        ("The user has a nut allergy.", "I have NUT ALLERGIES."),
        ("The user bought 12 kayaks.", "I buy twelve kayaks."),
        ("The red locker is in stock.", "The red locker is in stock."),
    ],
)
@pytest.mark.parametrize("shift", [0, 170, 330, 490])
def test_a_sentence_in_the_middle_scores_as_it_does_in_a_short_text(claim, said, shift):
    text = f"İ{'.' * shift} {FILLER}{said} {FILLER}"
    query = Query(claim, None)
    (found,) = (each for each in support_by_sentence(query, text) if each.text == said)
    assert found.start == text.index(said)
    assert found.score >= min(SURE, support(query, said).score)
    assert len(narrowed(text, claim)) < READ_WHOLE
