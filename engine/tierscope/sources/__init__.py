"""From what the user named to open stores: settings, discovery, and servers that come and go."""
