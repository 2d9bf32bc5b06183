"""Upkeep rules: their YAML file, and the planner that decides what they would do. Nothing here writes.

`loader` reads a file into the shapes of `schema`, and `starter` drafts a first one. `planner.decide` runs
the rules over a `Memory` and returns `decisions`, which `tierscope.upkeep` carries out.

`where` picks a rule's facts, `claims` gives each fact to the first rule that wants it, and `actions/` has
what each kind of rule does with it.
"""
