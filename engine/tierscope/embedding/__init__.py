"""The agent's embedder: loaded on first use, and verified against stored vectors. Start at `embedders`.

`spec` parses the string that names one. `models`, `endpoint` and `user_code` each load one kind.
"""
