"""Rules at work: their plans, the review queue and the archive."""
