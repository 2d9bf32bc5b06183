"""The one path for every write: plan, confirm, journal, apply, verify. Start at `executor`.

`facts`, `threads`, `forget` and `journal_plans` make plans. For that, `preparer` has each store's writer
work out its change, and `writers.assemble` joins the changes into a `Plan`. `executor` then applies it.
"""
