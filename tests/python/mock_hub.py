"""A hub on loopback, with the real one's routes: small files behind a relative redirect, large ones on another port."""

import functools
import hashlib
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

LARGE_SUFFIXES = (".gguf", ".safetensors", ".onnx", ".onnx_data", ".bin")
PAGE_SIZE = 4
# Only there to end a test that has already failed.
PATIENCE_SECONDS = 120


@functools.lru_cache(maxsize=8)
def git_sha1(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@functools.lru_cache(maxsize=8)
def digest(path, content):
    return hashlib.sha256(content).hexdigest() if path.endswith(LARGE_SUFFIXES) else git_sha1(content)


def tree_entry(path, content):
    entry = {"type": "file", "path": path, "size": len(content), "oid": git_sha1(content)}
    if path.endswith(LARGE_SUFFIXES):
        lfs = {"oid": digest(path, content), "size": len(content), "pointerSize": 130}
        entry |= {"oid": git_sha1(b"pointer" + content), "lfs": lfs}
    return entry


@dataclass
class Request:
    route: str  # "revision", "tree", "resolve" or "content"
    path: str  # of the file, if it asks for one
    port: int
    headers: dict


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        try:
            super().handle()
        except OSError:
            self.close_connection = True

    def begin(self, status, headers, length):
        self.send_response(status)
        for name, value in {"Content-Length": length, **headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()

    def answer(self, status, body=b"", headers=None):
        self.begin(status, headers or {}, len(body))
        if self.command != "HEAD":
            self.wfile.write(body)

    def begin_content(self, content, headers=None):
        """Sends the headers, and returns the part of the content that was asked for."""
        match, headers = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")), headers or {}
        if match:
            start, end = int(match[1]), min(int(match[2] or len(content)) + 1, len(content))
            headers |= {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"}
            content = content[start:end]
        self.begin(206 if match else 200, headers, len(content))
        self.server.hub.bytes_sent += len(content)
        return content

    def do_GET(self):
        self.server.hub.serve(self)

    do_HEAD = do_GET


class MockHub:
    def __init__(self, tls=None):
        self.commits, self.refs, self.requests = {}, {}, []
        self.bytes_sent = 0  # of files
        self.faults = defaultdict(list)  # by route or file: each is used once, as fault(handler, content)
        self.private, self.gated, self.token = set(), set(), "hf_secret"
        self.edit_entry = lambda entry: entry
        self.stalled, self.released = threading.Event(), threading.Event()
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        for server in self.servers:
            server.hub = self
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        self.port, self.cdn_port = (server.server_port for server in self.servers)
        self.url, self.cdn = (f"http{'s' if tls else ''}://127.0.0.1:{port}" for port in (self.port, self.cdn_port))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.released.set()
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def publish(self, repo, files, revision="main"):
        commit = hashlib.sha1(repr((repo, sorted((path, git_sha1(data)) for path, data in files.items()))).encode())
        commit = commit.hexdigest()
        self.commits[repo, commit] = dict(files)
        self.refs[repo, revision] = self.refs[repo, commit] = commit
        return commit

    def downloads(self, path=None):
        return [request for request in self.requests if request.route == "content" and path in (None, request.path)]

    def stall_after(self, size):
        """A fault that holds the connection open until `released` is set."""

        def fault(handler, content):
            rest = handler.begin_content(content)
            handler.wfile.write(rest[:size])
            self.stalled.set()
            self.released.wait(PATIENCE_SECONDS)
            handler.wfile.write(rest[size:])

        return fault

    def serve(self, handler):
        url = urlsplit(handler.path)
        if match := re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+))?", url.path):
            repo, route, revision, path = match[1], match[2] or "revision", match[3] or "main", ""
        else:
            match = re.fullmatch(r"(/content|/api/resolve-cache)?/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", url.path)
            if not match:
                return handler.answer(404)
            repo, route, revision, path = match[2], "content" if match[1] else "resolve", match[3], unquote(match[4])
        self.requests.append(Request(route, path, handler.server.server_port, dict(handler.headers)))
        commit = self.refs.get((repo, unquote(revision)))
        files = self.commits.get((repo, commit), {})
        if faults := self.faults[path if route == "content" else route]:
            return faults.pop(0)(handler, files.get(path))
        allowed = route == "content" or handler.headers["Authorization"] == f"Bearer {self.token}"
        if not any(known == repo for known, _ in self.refs) or (repo in self.private and not allowed):
            return handler.answer(401, b'{"error": "Invalid username or password."}')
        if not commit:
            return handler.answer(404, headers={"X-Error-Code": "RevisionNotFound"})
        if route == "revision":
            info = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            return handler.answer(200, json.dumps(info).encode())
        if route == "tree":
            return self.serve_tree(handler, url, files, hidden=repo in self.gated and not allowed)
        if repo in self.gated and not allowed:
            return handler.answer(403, headers={"X-Error-Code": "GatedRepo"})
        if path not in files:
            return handler.answer(404, headers={"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        return self.serve_file(handler, route, f"/{repo}/resolve/{commit}/{quote(path)}", commit, path, files[path])

    def serve_tree(self, handler, url, files, hidden):
        folders = sorted({path.rpartition("/")[0] for path in files} - {""})
        entries = [{"type": "directory", "path": path, "size": 0, "oid": "0" * 40} for path in folders]
        entries += [self.edit_entry(tree_entry(path, content)) for path, content in files.items()]
        for entry in entries:
            if hidden and "lfs" in entry:
                entry["lfs"]["oid"] = "*" * 64
        start = int(parse_qs(url.query).get("cursor", ["0"])[0])
        link = f'<{self.url}{url.path}?recursive=true&cursor={start + PAGE_SIZE}>; rel="next"'
        headers = {"Link": link} if start + PAGE_SIZE < len(entries) else {}
        handler.answer(200, json.dumps(entries[start : start + PAGE_SIZE]).encode(), headers)

    def serve_file(self, handler, route, address, commit, path, content):
        etag, large = f'"{digest(path, content)}"', path.endswith(LARGE_SUFFIXES)
        if route == "content":
            # The content network has its own ETag, which is no hash of the file.
            rest = handler.begin_content(content, {"ETag": f'"{"e" * 64}"' if large else etag, "X-Repo-Commit": commit})
            if handler.command != "HEAD":
                handler.wfile.write(rest)
            return
        headers = {"X-Repo-Commit": commit, "X-Linked-Etag": etag, "X-Linked-Size": len(content)}
        headers["Location"] = f"{self.cdn}/content{address}?signature=abc" if large else f"/api/resolve-cache{address}"
        handler.answer(302 if large else 307, b"Found", headers)


# Faults


def refuse(status, **headers):
    return lambda handler, content: handler.answer(status, b"no", {k.replace("_", "-"): v for k, v in headers.items()})


def send(body):
    """Whatever range was asked for."""
    return lambda handler, content: handler.answer(200, content if body is None else body)


def cut_after(size):
    def fault(handler, content):
        handler.wfile.write(handler.begin_content(content)[:size])
        handler.close_connection = True

    return fault


def end_quietly_after(size):
    """With no length, so that only the listed size shows the cut."""

    def fault(handler, content):
        handler.begin(200, {"Connection": "close"}, None)
        handler.wfile.write(content[:size])

    return fault
