"""The conformance suite: pytest tests that hold a backend to each contract that its store claims.

from tierscope.testing import StoreConformance

class TestMyStore(StoreConformance):
    @pytest.fixture
    def source(self, tmp_path):
        return make_a_small_store(tmp_path)
"""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{module}" for module in ("cycle", "fact_writes", "reads", "suite", "thread_writes"))
)

from tierscope.testing.suite import StoreConformance  # noqa: E402  (asserts are rewritten on import)

__all__ = ["StoreConformance"]
