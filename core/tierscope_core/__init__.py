"""What every other package shares. It knows no screen and no command line.

The files here are the model (`facts`, `threads`, `messages`, `context`) and the contracts that a backend
implements (`backend`, `recordings`, `writers`). Each folder says what it is for.
"""
