"""One seeded game of hide and seek, played by a graph that keeps a transcript and one that keeps beliefs."""
