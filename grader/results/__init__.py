"""Scores, and the gradebook that they are worked out from."""
