"""The private copies that agents work in, and the disk space that they take."""
