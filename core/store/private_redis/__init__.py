"""The Redis server that Mastermind starts for itself when none is configured."""
