"""What each `mastermind` command does."""
