import json

import pytest

from tierscope_core.util.to_json import json_array_lines, to_json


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
