"""The search for the line that holds a bug: small edits of the student's code, tried on the public tests."""
