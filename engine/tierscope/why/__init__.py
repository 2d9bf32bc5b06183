"""`workspace.why`: which tier failed in a turn. Start at `why.diagnose`, which runs these steps.

1. `scene` fixes the stores as they stood at the request, and `sought` reads the text asked about.
2. `holders` finds the messages, facts and parts of the request that hold it, as scored by `matching`.
3. `expected` (for --expect) or `mistaken` (for --wrong) turns those into a verdict.
4. `trail` tells the evidence and `remedies` offers a fix, in the shapes of `results`.

`provenance` (where a fact came from) and `retrieval` (how facts rank for a query) also serve
`workspace.facts`.
"""
