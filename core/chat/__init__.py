"""Events, commands, posts and their wording."""
