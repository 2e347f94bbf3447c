"""A drand relay on loopback, for a chain of its own with real signatures.

    with serving(Relay(tmp_path)) as relay:
        study_file += relay.table(wait=1)      # a [collection] table
        ...
        prereg.verify(clone, beacon_info=[relay.info_file])

It shares no code with prereg. Set `relay.mood` to make it misbehave.
"""

import hashlib
import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from py_arkworks_bls12381 import G1Point, G2Point, Scalar

# A round that quicknet really published.
REAL_ROUND = {
    "round": 657413,
    "randomness": "fc1873a13f3545aeade8401532ef5519920652eee6b0d2b19ca12643b87b3587",
    "signature": "b713718a38ae728dfd477991af2822e08d2f305e47718cef9f7848ce4050e7be41076862b98fad56e91a6b85b89cd97b",
}
MOODS = ("honest", "down", "late", "lying", "stale", "slow", "junk", "endless", "redirecting")
_TAG = b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_"
_GENESIS = 1_600_000_000


class Relay:
    """`address` is the value for `beacon`, and `requests` holds each path that was asked for."""

    def __init__(self, folder, secret=20240229):
        self.mood = "honest"
        self.delay = 0  # seconds by which each round comes late
        self.requests = []
        self.address = ""
        self._secret = secret
        key = (G2Point() * Scalar(secret)).to_compressed_bytes()
        group = hashlib.sha256(b"loopback group").digest()
        times = (1).to_bytes(4, "big") + _GENESIS.to_bytes(8, "big")
        self.hash = hashlib.sha256(times + key + group + b"loopback").hexdigest()
        self.info = {
            "public_key": key.hex(),
            "period": 1,
            "genesis_time": _GENESIS,
            "hash": self.hash,
            "groupHash": group.hex(),
            "schemeID": "bls-unchained-g1-rfc9380",
            "metadata": {"beaconID": "loopback"},
        }
        folder.mkdir(parents=True, exist_ok=True)
        self.info_file = folder / f"chain-{secret}.json"
        self.info_file.write_text(json.dumps(self.info))

    def table(self, wait=1):
        return f'\n[collection]\nbeacon = "{self.address}"\nwait = {wait}\n'

    def due(self, number):
        return _GENESIS + number - 1

    def round(self, number, secret=None):
        message = hashlib.sha256(number.to_bytes(8, "big")).digest()
        point = G1Point.hash_to_curve(message, _TAG) * Scalar(secret or self._secret)
        signature = point.to_compressed_bytes()
        randomness = hashlib.sha256(signature).hexdigest()
        return {"round": number, "randomness": randomness, "signature": signature.hex()}

    def answer(self, path):
        """The JSON for a path, or None for 404."""
        if path == f"/{self.hash}/info":
            return self.info | ({"genesis_time": 1} if self.mood == "lying" else {})
        if not path.startswith(f"/{self.hash}/public/"):
            return None
        number = int(path.rpartition("/")[2])
        if self.mood == "late" or time.time() < self.due(number) + self.delay:
            return None
        if self.mood == "stale":
            return self.round(number - 1)
        return self.round(number, secret=7 if self.mood == "lying" else None)

    def reply(self, path):
        """Yields the raw bytes to send."""
        head = b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n"
        if self.mood == "down":
            return
        if self.mood == "redirecting":
            yield f"HTTP/1.0 302 Found\r\nLocation: {self.address}/elsewhere\r\n\r\n".encode()
        elif self.mood == "junk":
            yield head + b"<html>\xff"
        elif self.mood in ("slow", "endless"):
            yield head
            while self.mood in ("slow", "endless"):
                yield b" " * (1 if self.mood == "slow" else 4096)
                time.sleep(0.1 if self.mood == "slow" else 0)
        elif answer := self.answer(path):
            yield head + json.dumps(answer).encode()
        else:
            yield b"HTTP/1.0 404 Not Found\r\n\r\n"


@contextmanager
def serving(relay):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            relay.requests.append(self.path)
            with suppress(OSError):  # a client that gave up
                for piece in relay.reply(self.path):
                    self.wfile.write(piece)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        relay.address = f"http://127.0.0.1:{server.server_port}/{relay.hash}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield relay
        finally:
            relay.mood = "down"
            server.shutdown()
