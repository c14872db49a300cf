"""How the chat page is served. tests/browser uses it."""

from pathlib import Path

WEB = Path(__file__).parents[2] / "app" / "web"
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def test_every_file_is_built_in_under_a_strict_policy(server):
    files = [file for file in WEB.iterdir() if file.suffix in TYPES]
    assert {file.suffix for file in files} == TYPES.keys()
    for file in files:
        reply = server.get("/" if file.name == "index.html" else f"/web/{file.name}")
        assert (reply.headers.get_content_type(), reply.text) == (TYPES[file.suffix], file.read_text("utf-8"))
        rules = dict(rule.split(None, 1) for rule in reply.headers["Content-Security-Policy"].split(";"))
        assert (rules.pop("default-src"), rules.pop("require-trusted-types-for")) == ("'none'", "'script'")
        assert set(rules.values()) == {"'self'", "'none'"}


def test_nothing_else_is_served(server):
    assert {server.get(path).status for path in ("/web/", "/web/files.h", "/web/../CMakeLists.txt")} == {404}
