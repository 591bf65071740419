"""The agent loop, its roles and prompts, and the models behind them."""
