"""Everything that runs in the student's process, or in the parent that it is forked from.

Nothing here is trusted once student code has run, and nothing here knows of tests or scores.
"""
