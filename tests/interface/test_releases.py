"""A program that follows an earlier release's docs keeps working.

Each `release-*.txt` lists the commands, flags, calls and fields that those docs showed.
"""

from pathlib import Path

import pytest

from interface.describe import promises


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("release-*.txt")), ids=lambda p: p.stem)
def test_no_released_name_argument_field_or_flag_is_gone(release):
    assert sorted(set(release.read_text(encoding="utf-8").splitlines()) - promises()) == []
