"""The built-in data sets: download, prepare, credit. Start at `catalog`."""
