import json
from http import HTTPStatus

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tierscope_core.safety.display import UNSAFE_BEYOND_ASCII
from tierscope_core.util.to_json import json_array_lines, to_json, to_plain


@pytest.mark.parametrize("count", [0, 1, 999, 1000, 1001, 2000])
def test_a_streamed_array_is_the_same_text_as_a_whole_one(count):
    items = [{"n": number, "text": "[\n\u202e]", "tags": [[]]} for number in range(count)]
    assert "\n".join(json_array_lines(iter(items))) == to_json(items)


def test_an_array_starts_before_its_last_item_is_read():
    items = iter(range(10_000))
    lines = json_array_lines(items)
    assert next(lines) + next(lines)[:4] == "[  0,"
    assert next(items) < 5000


@pytest.mark.parametrize("indent", [None, 0, 1, 4])
def test_any_indent_is_laid_out_as_the_standard_library_does_it(indent):
    value = {"a": [1, {}], "b": {"c": None}}
    assert to_json(value, indent=indent) == json.dumps(value, indent=indent)


class Name(str):
    pass


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()) | st.binary()
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(scalars, inner), max_leaves=8)


@given(values, st.sampled_from([None, 2]))
@example([1e-4, 9.9e-5, 9e15, 1e16, -0.0, 10**30, "\x7f", {"a": 1e-7}, [], {}], None)
@example([Name("a"), HTTPStatus.OK, "\udcff"], None)
def test_any_value_is_written_as_the_standard_library_does_it(value, indent):
    text = json.dumps(to_plain(value), ensure_ascii=False, indent=indent)
    assert to_json(value, indent=indent) == UNSAFE_BEYOND_ASCII.sub(lambda m: f"\\u{ord(m[0]):04x}", text)
