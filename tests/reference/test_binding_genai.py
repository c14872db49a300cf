"""hearth.genai against onnxruntime-genai: the same calls must give the same results."""

import json
import shutil
import threading

import numpy as np
import onnxruntime_genai
import pytest

from tests.makers.genai import build, smollm2_genai
from tests.makers.small import random_model, save_folder, small_config
from tests.reference.oracles import forward, transformers_model
from tests.reference.test_adapters import trained
from tests.support.package import genai, hearth

ONE_THREAD = {"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}
PROMPT = [1, 300, 310, 320, 330]
SCRIPT = """
import json
import onnxruntime_genai as og

config = og.Config(folder)
config.clear_providers()
config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": 1}}}}))
model = og.Model(config)
tokenizer = og.Tokenizer(model)
stream = tokenizer.create_stream()
print(model.type, model.device_type, tokenizer.bos_token_id, tokenizer.eos_token_ids, tokenizer.pad_token_id)

params = og.GeneratorParams(model)
params.set_search_options(max_length=100, do_sample=False)
generator = og.Generator(model, params)
for question in ["Say hi.", "Why is the sky blue?"]:
    messages = json.dumps([{"role": "user", "content": question}])
    generator.append_tokens(tokenizer.encode(tokenizer.apply_chat_template(messages=messages)))
    while not generator.is_done():
        generator.generate_next_token()
        token = generator.get_next_tokens()[0]
        print(token, stream.decode(token))
    print(repr(generator.get_sequence(0)), tokenizer.decode(generator.get_sequence(0)))
del generator

params.set_guidance("regex", "(yes|no) [0-9]{2}")
generator = og.Generator(model, params)
generator.append_tokens(tokenizer.encode("Answer:"))
while not generator.is_done():
    generator.generate_next_token()
guided = tokenizer.decode(generator.get_sequence(0))
"""


@pytest.fixture(scope="module")
def base():
    return random_model(small_config("llama"))


@pytest.fixture(scope="module")
def folder(base, tmp_path_factory):
    root = tmp_path_factory.mktemp("genai")
    return build(save_folder(base, root / "base"), root / "genai", "fp32")


def start(og, folder, overlay=None, **search):
    config = og.Config(str(folder))
    config.overlay(json.dumps(ONE_THREAD))
    config.overlay(json.dumps(overlay or {}))
    model = og.Model(config)
    params = og.GeneratorParams(model)
    params.set_search_options(**{"max_length": 24} | search)
    return og.Generator(model, params)


def state(generator, rows=1):
    sequences = [generator.get_sequence(row).tolist() for row in range(rows)]
    return generator.is_done(), generator.token_count(), generator.get_next_tokens().tolist(), sequences


def finish(generator, rows=1):
    states = []
    while not generator.is_done():
        generator.generate_next_token()
        states.append(state(generator, rows))
    return states


def greedy(folder, prompt=PROMPT):
    generator = start(onnxruntime_genai, folder)
    generator.append_tokens(prompt)
    return finish(generator)[-1][-1][0][len(prompt) :]


def outcome(call):
    try:
        return repr(call())
    except RuntimeError:
        return "refused"


def same(program):
    expected = program(onnxruntime_genai)
    assert program(genai) == expected
    return expected


def test_a_typical_script_needs_only_its_import_changed(capsys):
    outputs, folder = [], smollm2_genai("fp32")
    capsys.readouterr()  # the builder talks, if it had to make the model
    for script in (SCRIPT, SCRIPT.replace("import onnxruntime_genai as og", "import hearth.genai as og")):
        names = {"folder": str(folder)}
        exec(script, names)
        assert names["guided"][:-2] in ("Answer:yes ", "Answer:no ")
        outputs.append(capsys.readouterr().out)
    assert outputs[1] == outputs[0]
    assert "Hello! How can I help you today?" in outputs[0]


@pytest.mark.parametrize("kind", ["byte-level", "SentencePiece"])
def test_the_tokenizer(folder, shared_data, tmp_path, kind):
    source, options = smollm2_genai("fp32"), {"add_special_tokens": "true", "skip_special_tokens": "false"}
    if kind == "SentencePiece":
        source = shutil.copytree(shared_data / "tokenizers" / "phi-3-mini", tmp_path / "phi-3")
        shutil.copy(folder / "genai_config.json", source)
        del options["skip_special_tokens"]  # GenAI ignores it here

    def program(og):
        tokenizer = og.Tokenizer(str(source))
        chat, results = json.dumps([{"role": "user", "content": "hé"}]), []
        for text in 2 * ["the naïve 🙂", "<|user|>\nHi<|end|> a<|im_end|>  b", "<s> a</s>b"]:
            tokens, stream = tokenizer.encode(text), tokenizer.create_stream()
            batch = tokenizer.encode_batch([text, "a"])
            results += [repr(tokens), tokenizer.decode(tokens), [stream.decode(token) for token in tokens]]
            results += [tokenizer.decode(tokens[-1]), repr(batch.as_numpy()), batch.shape()]
            if len(results) == 18:
                tokenizer.update_options(**options)
        results.append(tokenizer.decode_batch(tokenizer.encode_batch(["a b", "c d"])))
        words = ("hi", "<|im_end|>", "Ġthe", "Ċ", "zzzzqqq") if kind == "byte-level" else ("a", "▁the", "é", "<|end|>")
        return [
            *results,
            [tokenizer.to_token_id(word) for word in words],
            tokenizer.apply_chat_template(chat, add_generation_prompt=False),
            tokenizer.apply_chat_template(chat, template_str="{{ bos_token }}{{ messages[0].content }}"),
            outcome(lambda: tokenizer.update_options(unknown="1")),
        ]

    same(program)


@pytest.mark.parametrize(
    "search",
    [
        {"temperature": 5.0},
        {"do_sample": True, "top_k": 1},
        {"do_sample": True, "temperature": 0},
        {"do_sample": True, "top_k": 0, "top_p": 0},
        {"repetition_penalty": 1.7, "max_length": 60.0},
        {"no_repeat_ngram_size": 1, "diversity_penalty": 0.5, "max_length": 60},
        {"min_length": 15},
    ],
    ids=str,
)
def test_search_options(folder, search):
    ends = {"model": {"eos_token_id": [greedy(folder)[4]]}} if "min_length" in search else None

    def program(og):
        generator = start(og, folder, ends, **search)
        generator.append_tokens(PROMPT)
        return finish(generator)

    same(program)


def test_defaults_and_refusals(folder):
    def program(og):
        params = og.GeneratorParams(og.Model(str(folder)))
        generator = start(og, folder, max_length=5)
        calls = [
            params.get_search_options,
            lambda: params.set_search_options(max_new_tokens=1),
            lambda: params.set_search_options(top_k="1"),
            lambda: start(og, folder, max_length=10**6),
            lambda: start(og, folder, num_return_sequences=2),
            lambda: og.Model(str(folder / "absent")),
            generator.generate_next_token,
            lambda: generator.append_tokens([]),
            lambda: generator.append_tokens([*PROMPT, 3]),
            lambda: generator.append_tokens(PROMPT),
            generator.generate_next_token,
            lambda: generator.rewind_to(6),
        ]
        return [(outcome(call), state(generator)) for call in calls]

    same(program)


def test_end_tokens_turns_rewinds_and_logits(folder):
    ends = {"model": {"eos_token_id": [greedy(folder)[3]]}}

    def program(og):
        generator = start(og, folder, ends)
        generator.append_tokens(PROMPT)
        logits = [generator.get_output("logits"), generator.get_logits()]
        states = finish(generator)
        generator.append_tokens(np.array([305, 306]))
        steered = generator.get_logits()
        steered[0, 0, 333] = 100
        generator.set_logits(steered)
        states += finish(generator)
        for length, added in [(6, None), (4, [340]), (0, PROMPT[:2])]:
            generator.rewind_to(length)
            states.append(state(generator)[:2])
            if added:
                generator.append_tokens(added)
            generator.generate_next_token()
            logits.append(generator.get_logits())
            states += finish(generator)
        generator.rewind_to(0)
        generator.append_tokens(PROMPT)
        finish(generator)
        generator.generate_next_token()
        return [*states, state(generator)], np.concatenate(logits, axis=1)

    (expected, their_logits), (states, logits) = program(onnxruntime_genai), program(genai)
    assert states == expected
    assert [done for done, *_ in expected[:4]] == [False, False, False, True]
    np.testing.assert_allclose(logits, their_logits, atol=1e-4, strict=True)


def test_an_end_token_that_only_another_file_names_ends_nothing(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "config.json").write_text(json.dumps({"eos_token_id": greedy(folder)[2]}))

    def program(og):
        generator = start(og, copy)
        generator.append_tokens(PROMPT)
        return finish(generator)

    own = hearth.Model(copy, kv_type="f32", threads=1).generator()
    own.append(PROMPT)
    assert [own.next() for _ in range(3)][-1] is None
    assert len(same(program)) > 3


def test_a_batch(folder):
    """The rows are equally long: after padding, GenAI's own logits are not those of the row alone."""
    rows = [PROMPT, PROMPT[::-1]]
    ends = {"model": {"eos_token_id": [greedy(folder, rows[0])[2], greedy(folder, rows[1])[6]]}}

    def program(og):
        generator = start(og, folder, ends, batch_size=2)
        generator.append_tokens(np.array(rows))
        return generator.get_logits().shape, finish(generator, 2)

    assert len(same(program)[1]) == 7


def test_a_padded_row_is_answered_as_if_alone(folder):
    pad, generator = genai.Tokenizer(folder).pad_token_id, start(genai, folder, batch_size=2)
    generator.append_tokens([PROMPT, [*PROMPT[:3], pad, pad]])
    assert finish(generator, 2)[-1][-1][1] == [*PROMPT[:3], pad, pad, *greedy(folder, PROMPT[:3])[:19]]


def test_beams_and_seeds(folder):
    def program(og, **search):
        generator = start(og, folder, max_length=12, **search)
        generator.append_tokens(PROMPT)
        while not generator.is_done():
            generator.generate_next_token()
        return [generator.get_sequence(index).tolist() for index in range(search.get("num_return_sequences", 1))]

    same(lambda og: program(og, num_beams=3, num_return_sequences=2))
    first, again, other = (program(genai, do_sample=True, random_seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def test_adapters_equal_peft(base, folder, tmp_path):
    adapted = trained(transformers_model(base), tmp_path / "peft", r=4, target_modules=["q_proj", "down_proj"])
    model = genai.Model(folder, threads=1)
    adapters, params = genai.Adapters(model), genai.GeneratorParams(model)
    plain, tuned = genai.Generator(model, params), genai.Generator(model, params)
    adapters.load(str(tmp_path / "peft"), "none")
    tuned.append_tokens(PROMPT[:2])
    tuned.set_active_adapter(adapters, "none")
    adapters.unload("none")
    tuned.append_tokens(PROMPT[2:])
    plain.append_tokens(PROMPT)
    np.testing.assert_allclose(tuned.get_logits()[0, 0], forward(adapted, PROMPT)[-1], atol=1e-4)
    np.testing.assert_allclose(plain.get_logits()[0, 0], forward(transformers_model(base), PROMPT)[-1], atol=1e-4)
    with pytest.raises(RuntimeError, match="no adapter is loaded"):
        plain.set_active_adapter(adapters, "none")
    with pytest.raises(RuntimeError, match="PEFT folder"):
        adapters.load("sql.onnx_adapter", "sql")


def test_terminating_from_another_thread(endless_model):
    generator = start(genai, endless_model, max_length=1 << 20)
    threading.Timer(0.1, generator.set_runtime_option, ["terminate_session", "1"]).start()
    with pytest.raises(hearth.CancelledError):
        generator.append_tokens([5] * 1_000_000)
    with pytest.raises(RuntimeError, match="terminated"):
        generator.is_done()
    generator.set_runtime_option("terminate_session", "0")
    tokenizer = genai.Tokenizer(endless_model)
    generator.rewind_to(0)
    generator.append_tokens(tokenizer.encode("X"))
    generator.generate_next_token()
    for value in "10":
        generator.set_runtime_option("terminate_session", value)
    generator.generate_next_token()
    assert tokenizer.decode(generator.get_sequence(0)) == " XYZ"


def test_an_appended_provider_is_required_and_an_overlay_is_checked(folder):
    def program(og):
        config = og.Config(str(folder))
        config.append_provider("QNN")
        config.set_provider_option("QNN", "backend_path", "libQnnHtp.so")
        refusal = outcome(lambda: og.Model(config))
        config.clear_providers()
        return refusal, og.Model(config).device_type, og.is_qnn_available() and og is genai

    assert same(program) == ("refused", "CPU", False)
    with pytest.raises(RuntimeError, match=r"cannot change model\.vocab_size"):
        genai.Config(folder).overlay('{"model": {"vocab_size": 7}}')
    with pytest.raises(RuntimeError, match="JSON"):
        genai.Config(folder).overlay("[")
