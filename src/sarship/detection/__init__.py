"""From a scene to ships: tiles, the screen, engines and merging."""
