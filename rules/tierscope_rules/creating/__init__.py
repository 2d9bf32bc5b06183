"""The actions that create facts. Both return candidates, which may have to wait for review.

`consolidating` merges stored episodes. `promoting` counts what `sayings` finds in the threads, or what the
user's own function finds (`extracting`), and groups wordings by their `gist`.
"""

from tierscope_rules.creating.consolidating import consolidate
from tierscope_rules.creating.promoting import promote

__all__ = ["consolidate", "promote"]
