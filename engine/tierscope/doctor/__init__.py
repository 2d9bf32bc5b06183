"""`workspace.doctor`: scan every attached tier for faults."""
