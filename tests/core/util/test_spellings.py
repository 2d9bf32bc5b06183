from hypothesis import given
from hypothesis import strategies as st

from tierscope_core.util.spellings import spellings

texts = st.text("sSßẞſtTﬅfﬁﬃiİIıkKKσςΣᾳαéÉ東 ", min_size=1, max_size=12)


@given(texts, st.integers(0, 20), st.integers(1, 20), st.sampled_from([1, 4, 32]))
def test_a_text_holds_a_spelling_of_each_of_its_parts(text, start, length, most):
    found = spellings(text.casefold()[start:][:length], most)
    assert len(found) <= most
    # Only ASCII has a case in bytes.
    assert any(each.encode().lower() in text.encode().lower() for each in found)


def test_as_much_of_the_word_is_spelled_as_the_limit_allows():
    assert set(spellings("Porto", 4)) == {"porto"}
    assert set(spellings("CAFÉ", 4)) == {"café", "cafÉ"}
    assert spellings("Lisbon", 1) == ["bon"]
