"""What a fact's metadata means. Start at `conventions`, which reads the usual keys.

`expiry` says when a fact expires, `scopes` whose it is, and `slots` what it is about.
"""
