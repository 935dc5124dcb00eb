"""The student's process from outside: starting it, confining it, watching it and ending it."""
