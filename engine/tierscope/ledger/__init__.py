"""The ledger: every read and write of long-term memory that the stores still show.

`tools` finds out which tools and state keys are memory. `replay` plays one owner's writes into the versions
of their facts, and `memory` ties each result to the versions that it holds.
"""
