"""The student's process: what runs in it, how it is started and watched, and what crosses to it."""
