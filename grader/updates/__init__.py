"""In a handout: making a student's own files from a release, and merging its corrections into them."""
