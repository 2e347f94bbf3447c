"""Asks the beacon's relays for a chain's information or a round, and believes none of them."""

from __future__ import annotations

import ipaddress
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

from prereg.collection import drand
from prereg.ledger.web import NoReply, exchange
from prereg.model.beacon import Chain
from prereg.model.collection import Beacon
from prereg.model.errors import Refused

TIMEOUT = 5.0  # seconds for one exchange
PATIENCE = 10.0  # seconds for which a relay that lacks the round is asked again
PUBLIC_RELAYS = (
    "https://api.drand.sh",
    "https://api2.drand.sh",
    "https://api3.drand.sh",
    "https://drand.cloudflare.com",
)

_PAUSE = 0.5
_NOT_YET = (404, 425)
_CODE = "beacon-unavailable"
_TRY_AGAIN = (
    "nothing was changed; check this machine's clock and network, and try again; if the relay "
    "is gone, put another address before the same chain hash in `beacon`, and amend"
)


def usable_relays(beacon: Beacon, offline: bool) -> Sequence[str]:
    """Return the relays to ask. Offline, only one on this machine will do."""
    relays = (beacon.relay,) if beacon.relay else PUBLIC_RELAYS
    if offline and not all(map(_is_loopback, relays)):
        raise Refused(
            "the beacon's relay must be asked, but prereg is set to stay offline",
            "on a machine with a network, leave out --offline, and unset PREREG_OFFLINE",
            code=_CODE,
        )
    return relays


def fetch_chain(relay: str, chain_hash: str) -> Chain:
    """Return the chain that has this hash."""
    try:
        return drand.read_chain(_get(f"{relay}/{chain_hash}/info"), chain_hash)
    except (OSError, ValueError) as error:
        message = f"{relay} gave no information on the beacon's chain: {error}"
        hint = "nothing was changed; check the address in `beacon`, and try again"
        raise Refused(message, hint, code=_CODE) from None


def fetch_round(relays: Sequence[str], chain: Chain, number: int) -> str:
    """Return the signature of a round that is due, from the first relay that has the true one."""
    deadline = time.monotonic() + PATIENCE
    problems = {}
    while relays:
        late = []
        for relay in relays:
            try:
                reply = _get(f"{relay}/{chain.hash}/public/{number}")
                return drand.read_round(reply, chain, number)
            except (OSError, ValueError) as error:
                problems[relay] = str(error)
                if isinstance(error, NoReply) and error.status in _NOT_YET:
                    problems[relay] = "it does not have the round yet"
                    late.append(relay)
        if not late or time.monotonic() > deadline:
            break
        time.sleep(_PAUSE)
        relays = late
    reasons = "; ".join(f"{relay}: {problem}" for relay, problem in problems.items())
    raise Refused(f"no relay gave round {number} of the beacon ({reasons})", _TRY_AGAIN, code=_CODE)


def _get(url: str) -> bytes:
    """Return a relay's reply. No redirect is followed, so only the named relay is ever asked."""
    from urllib import request

    opener = request.OpenerDirector()
    if not _is_loopback(url):
        opener.add_handler(request.ProxyHandler())
    opener.add_handler(request.HTTPSHandler())
    opener.add_handler(request.HTTPHandler())
    opener.add_handler(request.UnknownHandler())
    opener.add_handler(request.HTTPDefaultErrorHandler())
    opener.add_handler(request.HTTPErrorProcessor())
    query = request.Request(url, headers={"User-Agent": "prereg"})
    return exchange(opener, query, TIMEOUT, drand.MAX_BYTES + 1)


def _is_loopback(url: str) -> bool:
    try:
        address = urlsplit(url)
        if "@" in address.netloc:  # urllib would take all of that for the host's name.
            return False
        host = address.hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
