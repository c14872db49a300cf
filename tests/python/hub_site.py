"""The command in front of a mock hub, with a cache of its own; and the repositories that the hub's tests publish."""

import json
import os
import random
import subprocess
import sys
import time

from tests.python.mock_hub import PATIENCE_SECONDS, digest

REPO = "acme/tiny"
SIZE = 200_000
TOKENIZER = ["tokenizer.json", "tokenizer_config.json"]
SETTINGS = ["config.json", "generation_config.json", *TOKENIZER]
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
INDEX = "model.safetensors.index.json"


def files(*paths, seed=0):
    """Content of its own for each path: sound JSON, or random bytes."""

    def content(path):
        if path.endswith(INDEX):
            return json.dumps({"weight_map": {"a": SHARDS[0], "b": SHARDS[1], "c": SHARDS[1]}}).encode()
        if path.endswith(".json"):
            return json.dumps({"path": path, "seed": seed}).encode()
        return random.Random(f"{path}{seed}").randbytes(SIZE)

    return {path: content(path) for path in paths}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Site:
    def __init__(self, hearth, hub, root, closed_url):
        self.hearth, self.hub, self.root = hearth, hub, root
        self.cache, self.folder = root / "home/hub", root / "home/hub/models--acme--tiny"
        self.unreachable = {"HF_ENDPOINT": closed_url}
        inherited = [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TRANSFORMERS_"))]
        inherited += [name for name in os.environ if name.lower().endswith("_proxy")]
        self.env = dict.fromkeys(inherited) | {"HF_HOME": root / "home", "HF_ENDPOINT": hub.url}

    def __call__(self, *arguments, env=None, expect=0):
        return self.hearth(*arguments, env=self.env | (env or {}), cwd=self.root, expect=expect)

    def start(self, *arguments, **options):
        command, environment = [self.hearth.path, *arguments], self.hearth.environment(self.env)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, cwd=self.root, text=True, **pipes, **options)

    def pull(self, name=REPO, **env):
        return self("pull", name, "--json", env=env).json

    def offline(self, name=REPO):
        return self.pull(name, HF_HUB_OFFLINE=1)

    def fails(self, expect, *arguments, **env):
        """The message of a command that must fail."""
        return self(*arguments, "--json", env=env, expect=expect).json["error"]["message"]

    def names(self):
        return [model["name"] for model in self("list", "--all", "--json").json]

    def snapshot(self, commit):
        folder = self.folder / "snapshots" / commit
        return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if not path.is_dir()}

    def partial(self, path, content):
        return self.folder / "blobs" / f"{digest(path, content)}.incomplete"

    def blobs(self):
        return {path.name for path in self.folder.glob("blobs/*")}

    def python(self, code, **env):
        """Runs code with huggingface_hub as `hf`. That reads its settings on import, so it needs a process."""
        command = [sys.executable, "-c", f"import huggingface_hub as hf\nrepo = {REPO!r}\n{code}"]
        environment = self.hearth.environment(self.env | {"HF_HUB_DISABLE_TELEMETRY": 1} | env)
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()
