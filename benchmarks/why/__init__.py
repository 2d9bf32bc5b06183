"""How often `why` is right, on faults planted by running a real agent. See docs/reference/accuracy.md."""
