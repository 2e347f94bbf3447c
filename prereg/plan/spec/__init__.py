"""What a plan is, how it is read from the study file, and how a record holds it."""
