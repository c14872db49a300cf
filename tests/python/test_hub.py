"""Downloads from a mock hub: what reaches the cache when the network, the server or the disk misbehaves."""

import ctypes
import fcntl
import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from tests.python.hub_site import INDEX, REPO, SETTINGS, SHARDS, SIZE, files, wait_until
from tests.python.mock_hub import MockHub, cut_after, digest, end_quietly_after, refuse, send, tree_entry

FILE = "tiny-Q4_0.gguf"
ONE = files(FILE)
SHARDED = files(*SETTINGS, INDEX, *SHARDS)


def ranges(hub, path=FILE):
    return [request.headers.get("Range") for request in hub.downloads(path)]


def test_the_cache_has_the_standard_layout(site, hub):
    wanted = files(*SETTINGS, "model.safetensors") | {"chat_template.jinja": b""}
    commit = hub.publish(REPO, wanted | files("README.md", "pytorch_model.bin", "onnx/model.onnx", "vocab.json"))
    folder = site.folder / "snapshots" / commit
    size = sum(map(len, wanted.values()))
    assert site.pull() == {"name": REPO, "path": str(folder), "format": "safetensors", "bytes": size}
    assert site.snapshot(commit) == wanted
    assert (site.folder / "refs/main").read_text() == commit
    for path, content in wanted.items():
        assert (folder / path).readlink() == Path("../../blobs", digest(path, content))
    assert len(site.blobs()) == len(wanted)
    assert site("pull", REPO).stdout == f"{folder}\n"
    assert len(hub.downloads()) == len(wanted) - 1


# ---- Tokens, certificates and proxies ----


@pytest.mark.parametrize("source", ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "file", "HF_TOKEN_PATH"])
def test_the_token_goes_to_its_own_host_only(site, hub, source):
    commit = hub.publish(REPO, SHARDED)
    hub.private.add(REPO)
    saved = site.root / ("home/token" if source == "file" else "elsewhere")
    saved.parent.mkdir(exist_ok=True)
    saved.write_text(hub.token + "\n")
    site.pull(**{"file": {}, "HF_TOKEN_PATH": {source: saved}}.get(source, {source: hub.token}))
    assert site.snapshot(commit) == SHARDED
    sent = {(request.port, request.headers.get("Authorization")) for request in hub.requests}
    assert sent == {(hub.port, f"Bearer {hub.token}"), (hub.cdn_port, None)}


def test_a_next_page_on_another_host_gets_no_token(site, hub):
    commit = hub.publish(REPO, ONE)
    link = f'<{hub.url}/x>; rel="prev", <{hub.cdn}/api/models/{REPO}/tree/{commit}>; rel="next"'
    hub.faults["tree"] = [lambda handler, content: handler.answer(200, b"[]", {"Link": link})]
    site.pull(HF_TOKEN=hub.token)
    pages = [request for request in hub.requests if request.route == "tree"]
    assert [(page.port, "Authorization" in page.headers) for page in pages] == [(hub.port, True), (hub.cdn_port, False)]


def test_a_mirror_is_asked_for_the_pages_that_it_links_elsewhere(site, hub, closed_url):
    commit = hub.publish(REPO, ONE)
    link = f'<{closed_url}/api/models/{REPO}/tree/{commit}?recursive=true&cursor=0>; rel="next"'
    hub.faults["tree"] = [lambda handler, content: handler.answer(200, b"[]", {"Link": link})]
    site.pull()
    assert site.snapshot(commit) == ONE


def test_pages_may_overlap(site, hub):
    commit = hub.publish(REPO, ONE)
    link = f'<{hub.url}/api/models/{REPO}/tree/{commit}?recursive=true&cursor=0>; rel="next"'
    page = json.dumps([tree_entry(FILE, ONE[FILE])]).encode()
    hub.faults["tree"] = [lambda handler, content: handler.answer(200, page, {"Link": link})]
    assert site.pull(f"{REPO}:Q4_0")["name"] == f"{REPO}:Q4_0"


def test_a_token_is_withheld_when_asked_or_malformed(site, hub):
    hub.publish(REPO, ONE)
    message = site.fails(2, "pull", REPO, HF_TOKEN="hf_a\r\nX-Other: b")
    assert "HF_TOKEN" in message
    assert "hf_a" not in message
    site.pull(HF_TOKEN=hub.token, HF_HUB_DISABLE_IMPLICIT_TOKEN="Yes")
    assert not any("Authorization" in request.headers for request in hub.requests)


def test_missing_private_and_gated_repositories(site, hub):
    hub.publish(REPO, ONE)
    assert "acme/absent was not found on the hub; check the name" in site.fails(3, "pull", "acme/absent")
    assert 'no revision "v9"' in site.fails(3, "pull", f"{REPO}@v9")
    hub.private.add(REPO)
    assert "if it is private, set HF_TOKEN" in site.fails(3, "pull", REPO)
    assert "check that your token" in site.fails(3, "pull", REPO, HF_TOKEN="hf_wrong")
    assert not site.cache.exists()
    hub.private, hub.gated = set(), {REPO}
    assert f"is gated; accept its terms at {hub.url}/{REPO}" in site.fails(3, "pull", REPO)
    assert site.names() == []
    assert Path(site.pull(HF_TOKEN=hub.token)["path"]).read_bytes() == ONE[FILE]


def test_a_denial_has_the_hubs_own_reason(site, hub):
    hub.faults["revision"] = [refuse(403, X_Error_Message="Access to this resource is disabled.")]
    assert site.fails(3, "pull", REPO).endswith(f"{REPO}: Access to this resource is disabled.")


def test_certificates_are_checked_and_can_be_named(site, hub, self_signed):
    tls, certificate = self_signed
    variables = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"]
    with MockHub(tls) as secure:
        site.env |= dict.fromkeys(variables) | {"HF_ENDPOINT": secure.url + "//"}
        secure.publish(REPO, ONE)
        assert "SSL_CERT_FILE" in site.fails(1, "pull", REPO)
        for variable in variables:
            site.pull(**{variable: certificate, "HF_HUB_CACHE": site.root / variable})
        assert len(secure.downloads()) == len(variables)
        secure.faults["revision"] = [refuse(307, Location=f"{hub.url}/api/models/{REPO}")]
        assert "insecure" in site.fails(1, "pull", REPO, SSL_CERT_FILE=certificate)
        assert not hub.requests


def test_a_proxy_is_used(site, hub):
    hub.publish(REPO, ONE)
    assert Path(site.pull(http_proxy=hub.url, **site.unreachable)["path"]).read_bytes() == ONE[FILE]


# ---- A bad connection ----


def test_a_download_goes_on_while_it_gets_further(site, hub):
    commit = hub.publish(REPO, ONE)
    hub.faults[FILE] = [cut_after(1000)] * 7
    site.pull()
    assert ranges(hub) == [None] + [f"bytes={1000 * i}-" for i in range(1, 8)]
    assert site.snapshot(commit) == ONE


@pytest.mark.parametrize(
    ("faults", "last_range"),
    [
        ([cut_after(0)], None),
        ([end_quietly_after(500)], "bytes=500-"),
        ([cut_after(500), send(None)], "bytes=500-"),
        ([cut_after(500), refuse(416)], None),
        ([cut_after(500), refuse(403), refuse(503)], "bytes=500-"),
        ([send(bytes(SIZE))], None),
    ],
    ids=["nothing", "no length", "range ignored", "range refused", "expired and busy", "wrong once"],
)
def test_passing_faults_are_overcome(site, hub, faults, last_range):
    commit = hub.publish(REPO, ONE)
    hub.faults[FILE] = list(faults)
    site.pull()
    assert not hub.faults[FILE]
    assert ranges(hub)[-1] == last_range
    assert site.snapshot(commit) == ONE


def test_a_stall_times_out_and_resumes(site, hub):
    commit = hub.publish(REPO, ONE)
    hub.faults[FILE] = [hub.stall_after(500)]
    site.pull(HF_HUB_DOWNLOAD_TIMEOUT=2)
    assert ranges(hub) == [None, "bytes=500-"]
    assert site.snapshot(commit) == ONE


def test_the_next_run_resumes_a_failed_download(site, hub):
    commit = hub.publish(REPO, ONE)
    hub.faults[FILE] = [cut_after(500)] + [refuse(500)] * 5
    assert "HTTP status 500; try again later" in site.fails(1, "pull", REPO)
    assert "resuming Q4_0" in site("pull", REPO).stderr
    assert ranges(hub)[-1] == "bytes=500-"
    assert site.snapshot(commit) == ONE


@pytest.mark.parametrize(
    ("left", "expected"),
    [(ONE[FILE], []), (b"rubbish", ["bytes=7-", None]), (bytes(SIZE), [None]), (ONE[FILE] + b"more", [None])],
    ids=["whole", "wrong start", "wrong whole", "too long"],
)
def test_what_an_earlier_run_left_is_checked(site, hub, left, expected):
    commit = hub.publish(REPO, ONE)
    (site.folder / "blobs").mkdir(parents=True)
    site.partial(FILE, ONE[FILE]).write_bytes(left)
    site.pull()
    assert ranges(hub) == expected
    assert site.snapshot(commit) == ONE
    assert site.blobs() == {digest(FILE, ONE[FILE])}


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry_After": 1},
        {"RateLimit": '"api";r=0;t=1'},
        {"RateLimit": '"api";r=9;t=9999', "Retry_After": 1},
    ],
)
def test_a_rate_limit_is_waited_out(site, hub, headers):
    hub.publish(REPO, ONE)
    hub.faults["tree"] = [refuse(429, **headers)]
    assert "waiting 1 s" in site("pull", REPO).stderr


@pytest.mark.parametrize("status", [429, 503])
def test_a_quota_that_is_not_used_up_is_not_waited_for(site, hub, status):
    hub.publish(REPO, ONE)
    hub.faults["tree"] = [refuse(status, RateLimit='"api";r=499;t=9999')]
    assert "waiting" not in site("pull", REPO).stderr


def test_a_long_rate_limit_is_reported(site, hub):
    hub.faults["revision"] = [refuse(429, Retry_After=86400)]
    assert "try again later, or set HF_TOKEN" in site.fails(1, "pull", REPO)
    assert len(hub.requests) == 1


def test_no_network(site, hub):
    hub.publish(REPO, ONE)
    failure = site("pull", REPO, env=site.unreachable, expect=1).stderr
    assert failure.count("\n") == 1
    assert "cannot reach 127.0.0.1" in failure
    assert "check the network" in failure
    assert "HF_HUB_OFFLINE is set; unset it" in site.fails(3, "pull", REPO, HF_HUB_OFFLINE="true")
    assert "HF_ENDPOINT" in site.fails(2, "pull", REPO, HF_ENDPOINT="not an address")
    assert not hub.requests
    pulled = site.pull()
    hub.requests.clear()
    assert site.pull(**site.unreachable) == site.offline() == site.pull(TRANSFORMERS_OFFLINE="ON") == pulled
    assert "may not be the newest" in site("pull", REPO, env=site.unreachable).stderr
    assert not hub.requests


# ---- A bad server ----


@pytest.mark.parametrize("path", ["config.json", SHARDS[1]])
def test_a_wrong_hash_is_refused(site, hub, path):
    commit = hub.publish(REPO, SHARDED)
    hub.faults[path] = [send(SHARDED[path][::-1])] * 2
    assert f"{path} does not match its hash" in site.fails(1, "pull", REPO)
    assert not any(blob.startswith(digest(path, SHARDED[path])) for blob in site.blobs())
    assert site.snapshot(commit) == {}


@pytest.mark.parametrize(
    ("where", "faults", "message"),
    [
        (FILE, [send(ONE[FILE] + b"more")], "sent more than the 200000 bytes"),
        (FILE, [refuse(206, Content_Range="bytes 5-6/9")], "wrong part"),
        ("resolve", [refuse(404)], "does not serve it"),
        ("resolve", [refuse(302, Location="?again")] * 11, "redirects without end"),
        ("revision", [send(b"<html>Log in to this network</html>")], "does not answer as a model hub"),
        ("revision", [send(b'{"sha": "../../../outside"}')], "does not answer as a model hub"),
        ("tree", [send(b'{"files": []}')], "does not answer as a model hub"),
    ],
)
def test_wrong_answers_are_refused(site, hub, where, faults, message):
    hub.publish(REPO, ONE)
    hub.faults[where] = list(faults)
    assert message in site.fails(3 if "serve" in message else 1, "pull", REPO)
    assert site.blobs() == set()


def test_a_redirect_cannot_lead_to_a_local_file(site, hub):
    hub.publish(REPO, ONE)
    (site.root / FILE).write_bytes(ONE[FILE])
    hub.faults["resolve"] = [refuse(302, Location=(site.root / FILE).as_uri())]
    assert "insecure" in site.fails(1, "pull", REPO)


def test_names_from_the_server_never_leave_the_cache(site, hub):
    unsafe = ["../../../../a-Q4_K_M.gguf", f"{site.root}/b-Q4_K_M.gguf", "c/../../Q4_K_M.gguf", "d\\e-Q4_K_M.gguf"]
    unsafe += ["f\0-Q4_K_M.gguf", "g\x1b[2J-Q4_K_M.gguf", "h//Q4_K_M.gguf", "i" * 300 + "-Q4_K_M.gguf"]
    commit = hub.publish(REPO, ONE | dict.fromkeys(unsafe, b"x"))
    assert f"unsafe names ({len(unsafe)})" in site("pull", REPO).stderr
    assert site.snapshot(commit) == ONE
    assert [path.name for path in site.root.rglob("*.gguf")] == [FILE]


@pytest.mark.parametrize("oid", ["../" * 3 + "x" * 55, "A" * 64, "a" * 63, None])
def test_digests_from_the_server_are_validated(site, hub, oid):
    hub.publish(REPO, ONE)
    hub.edit_entry = lambda entry: entry | {"lfs": {"oid": oid, "size": SIZE}}
    assert "no valid hash" in site.fails(1, "pull", REPO)
    assert site.blobs() == set()


@pytest.mark.parametrize(
    ("fault", "message"), [(refuse(416), "no valid hash"), (refuse(206, Content_Range="bytes 5-6/9"), "wrong part")]
)
def test_a_wrong_range_of_a_file_without_a_digest(site, hub, fault, message):
    hub.publish(REPO, ONE)
    hub.edit_entry = lambda entry: entry | {"lfs": {"size": SIZE}}
    hub.faults[FILE] = [fault]
    assert message in site.fails(1, "pull", REPO)


@pytest.mark.parametrize("index", [b"{", b'{"weight_map": {}}', b'{"weight_map": {"a": "../../../x.safetensors"}}'])
def test_a_bad_index_downloads_no_weights(site, hub, index):
    hub.publish(REPO, SHARDED | {INDEX: index})
    assert "lacks" in site.fails(3, "pull", REPO)
    assert [request.path for request in hub.downloads()] == [INDEX]


# ---- Interruptions and other processes ----


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_interrupted_download_is_no_model_and_resumes(site, hub, number, code):
    commit = hub.publish(REPO, SHARDED)
    hub.faults[SHARDS[1]] = [hub.stall_after(5000)]
    partial = site.partial(SHARDS[1], SHARDED[SHARDS[1]])
    with site.start("pull", REPO) as process:
        wait_until(lambda: partial.exists() and partial.stat().st_size == 5000)
        process.send_signal(number)
    assert process.returncode == code
    assert site.snapshot(commit) == {}
    assert site.names() == []
    assert "only partly in the cache" in site.fails(3, "pull", REPO, HF_HUB_OFFLINE=1)
    hub.requests.clear()
    site.pull()
    assert [(request.path, request.headers["Range"]) for request in hub.downloads()] == [(SHARDS[1], "bytes=5000-")]
    assert site.snapshot(commit) == SHARDED


def test_two_pulls_at_once_download_once(site, hub):
    commit = hub.publish(REPO, ONE)
    hub.faults[FILE] = [hub.stall_after(5000)]
    with site.start("pull", REPO) as first:
        wait_until(hub.stalled.is_set)
        with site.start("pull", REPO) as second:
            assert any("waiting for another process" in line for line in second.stderr)
            assert "another process" in site.fails(1, "rm", REPO)
            hub.released.set()
            assert first.communicate()[0] == second.communicate()[0]
    assert (first.returncode, second.returncode) == (0, 0)
    assert len(hub.downloads()) == 1
    assert site.snapshot(commit) == ONE


def test_the_standard_lock_is_honoured_and_the_wait_can_be_interrupted(site, hub):
    hub.publish(REPO, ONE)
    path = site.cache / ".locks" / site.folder.name / f"{digest(FILE, ONE[FILE])}.lock"
    path.parent.mkdir(parents=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with site.start("pull", REPO) as process:
            assert any("waiting for another process" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert not hub.downloads()


# ---- A bad disk ----


def obey_permissions():
    """Takes from root the power to write anywhere."""
    drop_from_bounding_set, override_permissions = 24, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0):
        raise OSError("cannot drop CAP_DAC_OVERRIDE")


def test_a_read_only_cache_serves_what_it_has(site, hub):
    hub.publish(REPO, ONE | files("tiny-Q8_0.gguf"))
    path = site.pull()["path"]

    def run(*arguments):
        with site.start(*arguments, preexec_fn=obey_permissions) as process:
            return (*process.communicate(), process.returncode)

    subprocess.run(["chmod", "-R", "a-w", site.cache], check=True)
    try:
        assert run("pull", REPO)[::2] == (f"{path}\n", 0)
        _, message, code = run("pull", f"{REPO}:Q8_0")
        assert (code, message.count("\n")) == (1, 1)
        assert "Permission denied" in message
        assert "HF_HUB_CACHE" in message
        _, message, code = run("rm", REPO)
        assert (code, "check that you may change" in message) == (1, True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", site.cache], check=True)
    assert site.names() == [f"{REPO}:Q4_0"]


def test_a_cache_that_is_no_folder(site, hub):
    hub.publish(REPO, ONE)
    (site.root / "file").touch()
    assert "HF_HUB_CACHE" in site.fails(1, "pull", REPO, HF_HUB_CACHE=site.root / "file/hub")


def test_a_model_larger_than_the_disk_is_refused_at_once(site, hub):
    hub.publish(REPO, ONE)
    hub.edit_entry = lambda entry: entry | {"lfs": entry["lfs"] | {"size": 1 << 60}}
    message = site.fails(1, "pull", REPO)
    assert "free" in message
    assert "HF_HUB_CACHE" in message
    assert not hub.downloads()


def test_a_disk_that_fills_up_loses_nothing(site, hub):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))

    commit = hub.publish(REPO, ONE)
    with site.start("pull", REPO, preexec_fn=limit_file_size) as process:
        assert "give the hub cache room" in process.communicate()[1]
    assert process.returncode == 1
    site.pull()
    assert ranges(hub) == [None, "bytes=70000-"]
    assert site.snapshot(commit) == ONE
