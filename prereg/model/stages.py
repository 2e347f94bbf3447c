"""The closed sets of words that say how far a study has come."""

from typing import Literal

EventKind = Literal["freeze", "amendment", "seal", "unblind", "withdrawal"]

Stage = Literal["draft", "frozen", "sealed", "unblinded", "withdrawn"]

# When an amendment was made.
Timing = Literal["before-outcomes", "after-outcomes", "after-sealing", "after-unblinding"]

# Whether an amendment can have affected a confirmatory result.
Weight = Literal["housekeeping", "substantive"]

# What an analysis saw in the blinded columns. A study without blinding has "open" labels.
LabelKind = Literal["dummy", "true", "open"]
