import textwrap

import pytest

from tierscope_rules.loader import load_rules


@pytest.fixture
def load_text(tmp_path):
    def load(text):
        file = tmp_path / "rules.yaml"
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return load_rules(file)

    return load
