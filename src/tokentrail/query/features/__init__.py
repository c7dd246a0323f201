"""The tables of features and outcomes, the filter over them, and backtests."""
