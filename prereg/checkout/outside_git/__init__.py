"""Records and checks the outcomes whose bytes stay out of git."""
