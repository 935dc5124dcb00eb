"""How each LMS names the entries of its download."""
