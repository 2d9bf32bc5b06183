"""Comparing texts by their words, with no model. English gets stems and synonyms; other languages, words."""
