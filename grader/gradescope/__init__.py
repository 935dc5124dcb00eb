"""Gradescope: the autograder.zip, and grading inside its container."""
