"""Small helpers that know nothing of agents or stores. Each module stands alone."""
