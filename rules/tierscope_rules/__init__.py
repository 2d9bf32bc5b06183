"""Upkeep rules: their YAML file, and the planner that decides what they would do. Nothing here writes.

`loading` reads a file into the shapes of `schema`, and `starter` drafts a first one. `planner.decide` runs
the rules over a `Memory` and returns `decisions`, which `tierscope.upkeep` carries out.

`selecting` applies a rule's `where`, and `claims` gives each fact to the first rule that wants it. The
actions are in `ageing` (expire, decay), `superseding`, `creating/` (promote, consolidate) and `retaining`.
"""
