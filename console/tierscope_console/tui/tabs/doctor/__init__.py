"""The Doctor tab: faults in every tier, with their evidence and their fixes."""
