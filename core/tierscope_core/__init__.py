"""The words that every layer shares. Knows no screen, command line or store format."""
