"""Tells the protocol files that are prose from those that are code or data.

A file counts as prose unless its name or its first bytes say otherwise. A needless warning about
an unusual kind of code costs less than a protocol that is silently left unchecked.
"""

from __future__ import annotations

import posixpath

_CODE = """
    ado bash bat c cc cjs clj cmake cmd cpp cs css cu dart do el erl ex f f90 fish go gradle h hpp
    hs jags java jl js jsx kt lisp lua m mjs mk ml nf nix php pl proto ps1 py pyi pyx r rb rs
    sas scala sh smk sps sql stan swift tf ts tsx vue wdl zig zsh bst cls sty
"""
_DATA = """
    arff arrow bib cfg conf csv dat dta env fa fasta fastq feather fen geojson h5 ini json json5
    jsonl lock log mat ndjson npy npz ods parquet pgn pkl psv rda rdata rds sav sha256 sqlite tab
    toml tsv vcf xls xlsx xml yaml yml
"""
_PICTURES_AND_BUNDLES = "doc eps gif gz jpeg jpg odt png pptx ps svg tar tif tiff zip"
_OTHER_SUFFIXES = frozenset(f"{_CODE} {_DATA} {_PICTURES_AND_BUNDLES}".split())
_BUILD_FILES = ("containerfile", "dockerfile", "gemfile", "justfile", "makefile", "snakefile")

SNIFFED_BYTES = 8000


def may_be_prose(path: str) -> bool:
    """Return True unless a file's name marks it as code, data or settings."""
    name = posixpath.basename(path).lower()
    stem, suffix = posixpath.splitext(name)
    if not suffix:
        return not stem.startswith(".") and stem not in _BUILD_FILES
    return suffix.removeprefix(".") not in _OTHER_SUFFIXES


def starts_as_prose(head: bytes) -> bool:
    """Return True unless a file's first bytes mark it as a script or as binary."""
    return not head.startswith(b"#!") and b"\0" not in head
