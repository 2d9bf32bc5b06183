"""Carry out what `tierscope_rules` decides. Start at `rules.Rules`.

`files` finds the rules file, and `memory` shows the stores to the rules. `plans` checks their decisions
against the stores, and `drafts` turns them into changes for the journal. `watch` runs them repeatedly.

Rules leave two things behind: the `review` queue of new facts, and the `archive` of removed ones.
"""
