"""The closed sets of words that say how far a study has come."""

from typing import Literal

EventKind = Literal["freeze", "amendment", "seal", "unblind"]

Stage = Literal["draft", "frozen", "sealed", "unblinded"]

# When an amendment was made. Only the first leaves a study `verified`.
Timing = Literal["before-outcomes", "after-outcomes", "after-sealing", "after-unblinding"]

# What an analysis saw in the blinded columns. A study without blinding has "open" labels.
LabelKind = Literal["dummy", "true", "open"]
