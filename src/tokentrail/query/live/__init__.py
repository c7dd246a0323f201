"""Follows the store as tokens come in, for alerts, streams and the broker."""
