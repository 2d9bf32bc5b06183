"""Upkeep rules: their YAML file, and the planner that decides what they would do. Nothing here writes.

`loader` reads a file into the Structs of `schema`, and `starter` drafts a first one. `planner` runs the rules
over a `Memory`: `where` picks each rule's facts, and `actions/` says what each kind of rule does with them.
The result is in `decisions`, which `tierscope.upkeep` carries out.
"""
