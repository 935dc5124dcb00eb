"""The trusted side of the channel: what may go to the student, and what may come back."""
