"""The drand beacon's formats and signatures. Readers raise ValueError for anything unsound.

The ledger keeps a chain's information and a round as the JSON that a relay serves, so that drand's
own clients can check them too.
"""

from __future__ import annotations

import hashlib
import json
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from prereg.model.beacon import Chain
from prereg.model.collection import QUICKNET

MAX_BYTES = 2**14
SCHEME = "bls-unchained-g1-rfc9380"
SIGNATURE_TAG = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"

QUICKNET_CHAIN = Chain(
    hash=QUICKNET,
    public_key=(
        "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c"
        "8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb"
        "5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a"
    ),
    period=3,
    genesis=1692803367,
    group_hash="f477d5c89f21a17c863a7f937c6a6d15859414d2be09cd448d4279af331c5d3e",
    name="quicknet",
)

_KEY_DIGITS = 192
_Hex = Annotated[str, Meta(pattern=r"\A([0-9a-f]{2})*\Z")]
_Shape = TypeVar("_Shape", bound=Struct)


class _Metadata(Struct, frozen=True):
    name: str = msgspec.field(name="beaconID", default="")


class _Info(Struct, frozen=True):
    public_key: _Hex
    period: Annotated[int, Meta(ge=1, lt=2**32)]
    genesis_time: Annotated[int, Meta(ge=0, lt=2**34)]
    hash: _Hex
    scheme: str = msgspec.field(name="schemeID")
    group_hash: _Hex = msgspec.field(name="groupHash", default="")
    metadata: _Metadata = _Metadata()


class _Round(Struct, frozen=True):
    round: int
    signature: _Hex
    randomness: _Hex = ""


def chain_hash(chain: Chain) -> str:
    """Return the hash by which drand knows a chain, computed from the other fields."""
    digest = hashlib.sha256()
    digest.update(chain.period.to_bytes(4, "big"))
    digest.update(chain.genesis.to_bytes(8, "big"))
    digest.update(bytes.fromhex(chain.public_key))
    digest.update(bytes.fromhex(chain.group_hash))
    if chain.name != "default":  # drand's first chain is older than the names.
        digest.update(chain.name.encode())
    return digest.hexdigest()


def read_chain(data: bytes, expected: str = "") -> Chain:
    """Return the chain that a relay's /info describes. With `expected`, it must have that hash."""
    info = _decoded(data, _Info, "a chain's information")
    # The hash does not mark where the key ends, so only a fixed length makes it bind the key.
    if info.scheme != SCHEME or len(info.public_key) != _KEY_DIGITS:
        raise ValueError(f"the chain does not use {SCHEME}, the one scheme that prereg checks")
    chain = Chain(
        hash=info.hash,
        public_key=info.public_key,
        period=info.period,
        genesis=info.genesis_time,
        group_hash=info.group_hash,
        name=info.metadata.name,
    )
    if chain_hash(chain) != chain.hash:
        raise ValueError("its key and times do not give the chain hash that it states")
    if expected and chain.hash != expected:
        raise ValueError("it describes another chain than the named one")
    return chain


def write_chain(chain: Chain) -> bytes:
    """Return a chain's information, as the same bytes on every machine."""
    info = _Info(
        public_key=chain.public_key,
        period=chain.period,
        genesis_time=chain.genesis,
        hash=chain.hash,
        scheme=SCHEME,
        group_hash=chain.group_hash,
        metadata=_Metadata(chain.name),
    )
    return _encoded(info)


def read_round(data: bytes, chain: Chain, number: int) -> str:
    """Return the signature in a round, once it is seen to be the chain's, for this number."""
    stated = _decoded(data, _Round, "a round")
    if stated.round != number:
        raise ValueError(f"it holds another round than {number}")
    if not _is_signature(bytes.fromhex(stated.signature), chain, number):
        raise ValueError("its signature is not the beacon's")
    if stated.randomness not in ("", _randomness(stated.signature)):
        raise ValueError("its randomness does not come from its signature")
    return stated.signature


def write_round(number: int, signature: str) -> bytes:
    """Return a round, as the same bytes whichever relay served it."""
    return _encoded(_Round(number, signature, _randomness(signature)))


def round_message(number: int) -> bytes:
    """Return what the beacon signs in a round."""
    return hashlib.sha256(number.to_bytes(8, "big")).digest()


def _is_signature(signature: bytes, chain: Chain, number: int) -> bool:
    from py_arkworks_bls12381 import GT, G1Point, G2Point

    try:  # These also check that each point lies in its group.
        point = G1Point.from_compressed_bytes(signature)
        key = G2Point.from_compressed_bytes(bytes.fromhex(chain.public_key))
    except ValueError:
        return False
    # A second spelling of one signature would give a second seed.
    if point.to_compressed_bytes() != signature or key == G2Point.identity():
        return False
    message = G1Point.hash_to_curve(round_message(number), SIGNATURE_TAG)
    return GT.pairing_check([point, -message], [G2Point(), key])


def _randomness(signature: str) -> str:
    return hashlib.sha256(bytes.fromhex(signature)).hexdigest()


def _decoded(data: bytes, shape: type[_Shape], what: str) -> _Shape:
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is too long to be {what}")
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError):
        raise ValueError(f"it is not {what} in drand's format") from None


def _encoded(value: Struct) -> bytes:
    return json.dumps(msgspec.to_builtins(value), indent=1).encode() + b"\n"
