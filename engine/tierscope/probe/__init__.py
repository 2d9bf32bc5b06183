"""A memory regression test for the user's own agent."""
