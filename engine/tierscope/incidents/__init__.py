"""`workspace.incidents`: the turns in which memory failed, found with no complaint to start from."""
