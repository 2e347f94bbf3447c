"""What a protocol's first text suggests about the files around it."""

from __future__ import annotations

import re

from prereg.audits import names
from prereg.audits.protocols import Protocol

_EARLIER_WORK = re.compile(
    r"\b(next|future|fresh) (corpus|data|sample|runs?|study|experiment)"
    r"|\b(earlier|previous|prior|exploratory) (results|runs)|\bpilot (data|results|runs?)",
    re.IGNORECASE,
)
_EXISTING_DATA = re.compile(
    r"\b(secondary (data|analysis)|(existing|public|publicly available) data)", re.IGNORECASE
)
_MODEL = re.compile(r"\b(fine-?tun|backtest|baseline model|language model)", re.IGNORECASE)
_TRAINING = re.compile(r"\btraining (set|run)", re.IGNORECASE)
_RECRUITMENT = re.compile(r"\b(recruit|prolific|mturk|mechanical turk)", re.IGNORECASE)


def speaks_of_earlier_work(protocol: Protocol) -> bool:
    """Return True if it mentions a pilot's data, earlier results or a next study."""
    return bool(_EARLIER_WORK.search(protocol.first_text))


def reuses_data(protocol: Protocol) -> bool:
    """Return True if it speaks of a secondary analysis, or of data that exist already."""
    return bool(_EXISTING_DATA.search(protocol.first_text))


def runs_a_model(protocol: Protocol) -> bool:
    """Return True for a study of a model. People who are recruited may have a training set too."""
    text = protocol.first_text
    trains_a_model = _TRAINING.search(text) and not _RECRUITMENT.search(text)
    return bool(_MODEL.search(text) or trains_a_model)


def shows_figure(protocol: Protocol, path: str) -> bool:
    """Return True if the file is a figure whose name is in the text."""
    return names.is_figure(path) and names.stem_of(path) in protocol.first_text.lower()
