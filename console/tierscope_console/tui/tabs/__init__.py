"""The tabs. To add one, give it a package here with a `base.Tab` subclass, and list it in `screen.TABS`."""
