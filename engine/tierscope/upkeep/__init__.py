"""Carries out what `tierscope_rules` decides. Start at `rules.Rules`.

`files` finds the rules file, and `memory` shows the stores to the planner. `retention` and `agenda` sort its
decisions into what can be done now and what must wait, and `drafts` turns those into a plan for the one
write path. `unattended` and `watch` run that with nobody to confirm it.

Rules leave two things behind: the `review` queue of new facts, and the `archive` of removed ones.
"""
