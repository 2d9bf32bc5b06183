"""One seeded game of hide and seek, played by a graph that keeps a transcript and one that keeps beliefs.

`game` makes the events, and `seekers` tells each event to both graphs.
"""
