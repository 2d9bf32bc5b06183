"""Handle stored data as untrusted: mask secrets, make text inert, limit nesting, spot injected orders."""
