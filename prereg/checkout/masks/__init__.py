"""What `mask` needs around the masking itself: its input, its output and the outcomes so far."""
