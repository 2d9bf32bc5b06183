"""The agent's embedder: loaded on first use, and verified against stored vectors. Start at `embedders`.

`spec` parses the string that names one. `models` and `endpoint` each load one kind.
"""
