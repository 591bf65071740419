"""Every setting, and the files that settings are read from."""
