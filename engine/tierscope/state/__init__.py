"""tierscope's own state: the journal and what else it must remember."""
