"""The types that the other packages pass to each other.

Every command loads most of them. A module with many types therefore does without
`from __future__ import annotations`, under which a NamedTuple compiles each field's annotation.
"""
