"""Running an assignment's tests on one submission, and saying what went wrong."""
