"""Turn the files, folders and URLs that the user names into open `stores.Stores`. Start at `discovery`.

`settings` finds the settings file. `status` and `liveness` tell whether a store changed, or a server is down.
"""
