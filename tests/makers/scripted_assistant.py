"""A scripted model whose tokens are whole phrases, so that it can reason and call tools."""

import json
from pathlib import Path

from tests.makers.scripted import END, VOCABULARY, scripted_model
from tests.makers.small import save_folder


def call_text(a: object) -> str:
    return f'{{"name": "add", "arguments": {{"a": {a}}}}}'


# The last character of the last message chooses the script.
SCRIPTS = {
    "1": [
        "<think>",
        "Hm",
        " so</think>",
        "\n\nWait",
        " here",
        "\n<tool_call>",
        call_text(1),
        "</tool_call>\n",
        f"<tool_call>{call_text(2)}</tool_call>",
    ],
    "2": ["Caf", "<0xC3>", "<0xA9>", " au", " lait", "!!"],
    "3": ["<tool_call>\n", call_text('"x"'), "\n</tool_call>"],
    "4": ["on", "on"],
    "5": [f"<tool_call>{call_text(5)}</tool_call>", " Done"],
}
TEMPLATE = """{# With tools in a <tool_call>, after </think>. #}
{%- set chat = {"messages": messages, "tools": tools, "tool_choice": tool_choice | default(none)} %}
{%- if show %}{{ raise_exception(chat | tojson) }}{% endif %}
{{- bos_token }}{{ messages | map(attribute="content") | join }}
{%- if enable_thinking is false or reasoning_effort == "low" %}2{% endif %}"""


def save_scripted_assistant(folder: Path) -> Path:
    """Its files ask for everything that OpenAI's defaults must override."""
    words = dict.fromkeys(word for script in SCRIPTS.values() for word in script if word not in VOCABULARY.ids)
    spare = dict(zip(words, (run for run in VOCABULARY.runs if len(run) > 1), strict=False))
    scripts = [[f"<0x{ord(key):02X}>", *(spare.get(word, word) for word in script)] for key, script in SCRIPTS.items()]
    save_folder(scripted_model(*scripts, max_position_embeddings=256), folder)
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokenizer["model"]["merges"] = []
    for word, run in spare.items():
        tokenizer["model"]["vocab"][word.replace(" ", "▁")] = tokenizer["model"]["vocab"].pop(run)
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(
        json.dumps({"bos_token": "<s>", "eos_token": END, "chat_template": TEMPLATE})
    )
    search = {"do_sample": False, "temperature": 0.1, "top_k": 5, "top_p": 0.5, "min_p": 0.2, "max_new_tokens": 3}
    (folder / "generation_config.json").write_text(
        json.dumps(search | {"repetition_penalty": 9, "no_repeat_ngram_size": 2, "num_beams": 2})
    )
    return folder
