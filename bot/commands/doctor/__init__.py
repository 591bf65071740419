"""`doctor`: a check of every part, each failure with its fix."""
