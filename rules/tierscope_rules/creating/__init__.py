"""The actions that create facts."""

from tierscope_rules.creating.consolidating import consolidate
from tierscope_rules.creating.promoting import promote

__all__ = ["consolidate", "promote"]
