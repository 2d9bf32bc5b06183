"""The Incidents tab: the turns in which memory failed, grouped by what went wrong."""
