"""What every event log shares, wherever it is kept: the field mapping, and threads made of events."""
