"""Erase a text or a person for good. Start at `plans`.

`plans` finds what to erase, and `ownership` says which records are a person's. After the write, `cleanup`
clears out old bytes, `traces` searches again, and `receipt` reports the result.
"""
