"""The commands. Heavy imports belong inside the command that needs them: `--help` loads every module here."""
