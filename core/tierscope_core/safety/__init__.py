"""Stored data is untrusted. Start at `display.inert`, which all stored text passes on its way to a screen.

`secrets` finds and masks credentials, `injection` spots orders to the model, and `nesting` limits depth.
"""
