"""A real RFC 3161 authority on loopback: `openssl ts` behind a small web server."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SETTINGS = """\
[tsa]
default_tsa = authority
[authority]
serial = serial
signer_cert = leaf.pem
signer_key = leaf.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = sha256, sha384, sha512
ess_cert_id_alg = sha256
[req]
distinguished_name = name
[name]
[issuer]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
[leaf]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature
extendedKeyUsage = critical, timeStamping
[middle]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
"""
_OPENSSL = shutil.which("openssl")


class Authority:
    """`root` is its root certificate, `queries` all that it was sent. Set `answer` to make it misbehave."""

    def __init__(self, folder, name="Loopback Authority", middle_extension=""):
        self.folder, self.root, self.url, self.queries = folder, folder / "root.pem", "", []
        self.answer = self.stamp
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tsa.cnf").write_text(_SETTINGS + middle_extension + "\n")
        self._certify("root", f"{name} Root", "issuer")
        self._certify("middle", f"{name} Intermediate", "middle", "root")
        self._certify("leaf", name, "leaf", "middle")
        self.send_along("middle", "root")

    def _openssl(self, *args, stdin=b""):
        return subprocess.run([_OPENSSL, *args], cwd=self.folder, input=stdin, capture_output=True, check=True).stdout

    def _certify(self, file, name, role, issuer=None):
        signer = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
        self._openssl(
            "req", "-x509", "-config", "tsa.cnf", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
            "-subj", f"/CN={name}", "-extensions", role, "-keyout", f"{file}.key", "-out", f"{file}.pem", *signer,
        )  # fmt: skip

    def send_along(self, *files):
        """The certificates that follow its own in each token, in this order."""
        (self.folder / "chain.pem").write_text("".join((self.folder / f"{file}.pem").read_text() for file in files))

    def stamp(self, query):
        (self.folder / "query.tsq").write_bytes(query)
        return self._openssl("ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query.tsq")

    def token_for(self, message, digest="sha256"):
        return self.stamp(self._openssl("ts", "-query", "-config", "tsa.cnf", f"-{digest}", "-cert", stdin=message))


@contextmanager
def serving(authority):
    """`answer(query)` gives the body of a reply, or an iterator over the raw bytes to send."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"]))
            authority.queries.append((self.path, dict(self.headers), query))
            reply = authority.answer(query)
            head = b"HTTP/1.0 200 OK\r\nContent-Type: application/timestamp-reply\r\n\r\n"
            for piece in [head, reply] if isinstance(reply, bytes) else reply:
                self.wfile.write(piece)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that gave up
        authority.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield authority
        finally:
            server.shutdown()
