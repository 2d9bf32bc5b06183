"""Erase a text or a person for good.

`plans` finds what to erase, by `ownership` for a person. After the write, `erasure` clears out old bytes,
`traces` searches again, and `receipt` reports the result.
"""
