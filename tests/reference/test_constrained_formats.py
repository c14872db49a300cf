"""Constraints and required tool calls on the forms that ONNX decoders take, and choices against transformers."""

import json
import re

import jsonschema
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.makers.genai import smollm2_genai
from tests.makers.optimum_export import distilgpt2_onnx
from tests.support.chat import WEATHER
from tests.support.generator import Model
from tests.support.schemas import SCHEMAS

SEARCHES = [{}, {"temperature": 1, "seed": 0, "num_return_sequences": 2}, {"num_beams": 2, "num_return_sequences": 2}]
REQUEST = "When did the first people land on the Moon?"


@pytest.mark.parametrize("tier", ["paged", "exported"])
def test_a_genai_folder(libhearth, tier):
    model = Model(libhearth, smollm2_genai("int4"), tier=tier, max_tokens=40)
    chat = {"messages": [{"role": "user", "content": "How warm is Oslo?"}], "tools": [WEATHER]}
    for search in SEARCHES:
        answers = model.answers(REQUEST, json_schema=SCHEMAS[REQUEST], **search)
        assert len(answers) == search.get("num_return_sequences", 1)
        for answer in answers:
            jsonschema.validate(json.loads(answer.text), SCHEMAS[REQUEST], format_checker=jsonschema.FormatChecker())
    (answer,) = model.answers(chat | {"tool_choice": "required", "parallel_tool_calls": False}, max_tokens=80)
    ((name, arguments),) = answer.calls
    assert (name, answer.finish_reason) == ("get_weather", "tool_calls")
    jsonschema.validate(arguments, WEATHER["function"]["parameters"])


def test_an_optimum_export_without_a_template(hearth):
    pattern = r" (19|20)\d\d\."
    flags = ["--raw", "--regex", pattern, "--num-beams", 3, "--num-return-sequences", 3, "--json"]
    sequences = hearth("run", distilgpt2_onnx(), "The company was founded in", *flags).json["sequences"]
    assert len({each["text"] for each in sequences}) == 3
    assert all(re.fullmatch(pattern, each["text"]) for each in sequences)


def test_greedy_digits_equal_transformers_with_the_other_tokens_suppressed(libhearth, smollm2):
    tokenizer = AutoTokenizer.from_pretrained(smollm2)
    reference = AutoModelForCausalLM.from_pretrained(smollm2, dtype=torch.float32)
    digits = tokenizer.convert_tokens_to_ids(list("0123456789"))
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": REQUEST}], add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    expected = reference.generate(**prompt, max_new_tokens=8, prefix_allowed_tokens_fn=lambda *_: digits)
    (answer,) = Model(libhearth, smollm2, kv_type="f32").answers(REQUEST, regex=r"\d{8}")
    assert answer.tokens == expected[0, -8:].tolist()
