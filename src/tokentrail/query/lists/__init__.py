"""Lists of tokens, newest first."""
