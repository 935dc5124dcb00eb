"""Grading a class: what has to run, and where it runs."""
