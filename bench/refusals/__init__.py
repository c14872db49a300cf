"""An input just past each limit of docs/limits.md, by section and row."""

from bench.refusals import command_files, constraints, model_files, onnx_graphs, peers, requests, templates, tokenizers

SECTIONS = {
    "Model files": model_files.ROWS,
    "ONNX": onnx_graphs.ROWS,
    "Tokenizers": tokenizers.ROWS,
    "Chat templates": templates.ROWS,
    "Prompts and constraints": constraints.ROWS,
    "The command's files": command_files.ROWS,
    "Requests to the server": requests.ROWS,
    "Replies from a remote": peers.REMOTE_ROWS,
    "The hub": peers.HUB_ROWS,
}
