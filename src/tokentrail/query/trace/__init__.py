"""From one clue to the tokens behind it."""
