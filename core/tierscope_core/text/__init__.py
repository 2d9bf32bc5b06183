"""Comparing texts by their words, with no model. English gets stems and synonyms; other languages, words.

`terms` reduces a text to its terms: stems, without stop words. `claims` adds the small words that meaning
rests on, `agreement` compares two claims, and `grouping` finds those that agree among many.
The word lists are in `vocabulary` (as written) and `lexicon` (as terms).
`instructions` stands apart: it spots prompt injection.
"""
