"""Where `fact_spans` was released. Programs that import it from here keep working."""

from tierscope.contexts.fact_spans import fact_spans

__all__ = ["fact_spans"]
