"""Real agents on a scripted model, and labelled stories of their memory, with which `why` is measured."""
