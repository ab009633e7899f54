"""A real S3 server on loopback, and a proxy in front of it that can misbehave."""

import hashlib
import hmac
import http.client
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from needs import lacking

KEY, SECRET, REGION = "made-up-key", "made-up-secret", "eu-west-1"


def environment(port, **settings):
    """For a client that must know no other server or credentials."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith("AWS_")}
    return kept | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": REGION,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
        **settings,
    }


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=300))


def is_ready(port):
    with suppress(OSError), connect(port) as connection:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    return False


@contextmanager
def minio(folder):
    """Gives its port."""
    if not shutil.which("minio"):
        lacking("there is no minio; ./dev test installs it")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_SITE_REGION": REGION,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with subprocess.Popen(command, env=settings, stdout=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "MinIO has stopped"
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


def self_signed(file):
    """A certificate for 127.0.0.1, with its key."""
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-keyout", "-"]
    command += ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    file.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return file


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])

    @property
    def is_listing(self):
        return "list-type=" in self.target

    @property
    def is_commit(self):
        return self.method == "PUT" and "/timeline/" in self.path and self.path.endswith("commit")

    def signed_anew(self):
        """For a request that the proxy has changed."""
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        headers = self.headers | {"x-amz-date": stamp}
        names = sorted(name for name in headers if name == "host" or name.startswith("x-amz-"))
        path, _, query = self.target.partition("?")
        lines = [self.method, path, "&".join(sorted(query.split("&")))]
        lines += [*(f"{name}:{headers[name]}" for name in names), "", ";".join(names)]
        digest = hashlib.sha256("\n".join([*lines, headers["x-amz-content-sha256"]]).encode())
        scope, key = f"{stamp[:8]}/{REGION}/s3/aws4_request", f"AWS4{SECRET}".encode()
        for part in *scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{digest.hexdigest()}":
            key = hmac.digest(key, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEY}/{scope},"
            f"SignedHeaders={';'.join(names)},Signature={key.hex()}"
        )
        return Request(self.method, self.target, headers, self.body)


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes


def refusal(status, code, message=""):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode()
    return Reply(status, {"content-length": str(len(body))}, body)


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        size = int(self.headers.get("content-length", 0))
        headers = {name.lower(): text for name, text in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(size))
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            return
        self.send_response_only(reply.status)
        for name, text in reply.headers.items():
            self.send_header(name, text)
        self.end_headers()
        if request.method != "HEAD":
            self.wfile.write(reply.body)
            self.close_connection = len(reply.body) < int(reply.headers["content-length"])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


class Proxy(ThreadingHTTPServer):
    """`answer` gives each request its reply, or None to hang up. `forward` asks the real server."""

    request_queue_size = 128

    def __init__(self, upstream, certificate=None):
        super().__init__(("127.0.0.1", 0), Relay)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.upstream, self.requests, self.answer = upstream, [], self.forward
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def forward(self, request):
        with connect(self.upstream) as connection:
            connection.request(request.method, request.target, request.body, request.headers)
            reply = connection.getresponse()
            headers, body = {name.lower(): text for name, text in reply.getheaders()}, reply.read()
        if request.method != "HEAD":
            headers["content-length"] = str(len(body))
        headers.pop("transfer-encoding", None)
        return Reply(reply.status, headers, body)

    def handle_error(self, request, client_address):
        """Clients give up on stalled replies, and hang up."""

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()
