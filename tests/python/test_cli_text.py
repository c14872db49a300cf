"""tokenize and template, and the forms in which people save their files."""

import codecs
import json

import pytest
from tokenizers import Tokenizer

from tests.makers.vocabulary import SentencePiece
from tests.support.refusal import refusal

MESSAGES = [{"role": "system", "content": "be brief"}, {"role": "user", "content": "a “café” for 5 €"}]
PROMPT = "<s><|system|>be brief<|end|><|user|>a “café” for 5 €<|end|>"
SAVED_FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
}


@pytest.fixture(scope="module")
def vocabulary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a tokenizer 分词")
    SentencePiece(384).write_to_folder(folder)
    return folder


@pytest.fixture(scope="module")
def reference(vocabulary):
    return Tokenizer.from_file(str(vocabulary / "tokenizer.json"))


@pytest.fixture
def messages(tmp_path):
    path = tmp_path / "messages.json"
    path.write_text(json.dumps(MESSAGES))
    return path


@pytest.mark.parametrize("text", ["ab cd", "", "-", "-5", "- a list", "--- a title", "--not a flag", "<|user|>é"])
def test_tokenize_an_argument(hearth, vocabulary, reference, text):
    ids = reference.encode(text).ids
    assert hearth("tokenize", vocabulary, text, "--json").json["tokens"] == ids
    assert hearth("tokenize", vocabulary, text).stdout == ",".join(map(str, ids)) + "\n"


def test_two_dashes_end_the_flags(hearth, vocabulary, reference):
    assert hearth("tokenize", "--json", vocabulary, "--", "--help").json["tokens"] == reference.encode("--help").ids


def test_tokenize_takes_stdin_byte_for_byte(hearth, vocabulary, reference):
    text = "\ufeffa\r\nb\0c\n"
    assert hearth("tokenize", vocabulary, "--json", stdin=text.encode()).json["tokens"] == reference.encode(text).ids


def test_pieces_spell_stray_bytes(hearth, vocabulary):
    assert hearth("tokenize", vocabulary, "aé", "--json").json["pieces"] == ["<s>", " a", "<0xC3>", "<0xA9>"]


def test_no_special(hearth, vocabulary):
    pieces = hearth("tokenize", vocabulary, "<s>", "--no-special", "--json").json["pieces"]
    assert pieces == [" ", "<", "s", ">"]


def test_decode(hearth, vocabulary, reference):
    ids = reference.encode("ab é\n<|end|>").ids
    whole, plain = (reference.decode(ids, skip_special_tokens=skip) for skip in (False, True))
    listed = ",".join(map(str, ids))
    assert hearth("tokenize", vocabulary, "--decode", listed).stdout == whole
    assert hearth("tokenize", vocabulary, "--decode", "--json", stdin=f"{ids}\r\n".encode()).json["text"] == whole
    assert hearth("tokenize", vocabulary, "--decode", listed, "--no-special").stdout == plain
    assert "384" in refusal(hearth, "tokenize", vocabulary, "--decode", "1,384", expect=2)


def test_template_prints_exactly(hearth, vocabulary, reference, messages):
    arguments = ["template", vocabulary, "--messages", messages]
    assert hearth(*arguments).stdout == PROMPT + "<|assistant|>"
    ids = reference.encode(PROMPT, add_special_tokens=False).ids
    assert hearth(*arguments, "--no-generation-prompt", "--json").json == {"text": PROMPT, "tokens": ids}


def test_system_replaces_the_files_own(hearth, vocabulary, messages):
    text = hearth(
        "template", vocabulary, "--messages", messages, "--system", "be kind", "--no-generation-prompt"
    ).stdout
    assert text == PROMPT.replace("brief", "kind")


def test_template_without_a_model(hearth, messages, tmp_path):
    (tmp_path / "tools.json").write_text('[{"type": "function", "function": {"name": "add"}}]')
    jinja = b"{{ tools[0].function.name }} {{ messages | length }} {{ think }} {{ names[1] }}"
    flags = ["--tools", tmp_path / "tools.json", "--var", "think=false", "--var", 'names=["a", "b=c"]']
    result = hearth("template", "--chat-template", "-", "--messages", messages, *flags, "--json", stdin=jinja)
    assert result.json == {"text": "add 2 False b=c"}


@pytest.mark.parametrize("save", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_files_may_be_saved_in_any_usual_form(hearth, vocabulary, tmp_path, save):
    saved = save(json.dumps(MESSAGES, indent=1, ensure_ascii=False))
    (tmp_path / "messages").write_bytes(saved)
    (tmp_path / "jinja").write_bytes(save("¿—\n{{ messages[1].content }}"))
    flags = ["--chat-template", tmp_path / "jinja", "--messages"]
    expected = "¿—\na “café” for 5 €"
    assert hearth("template", *flags, tmp_path / "messages").stdout == expected
    assert hearth("template", vocabulary, *flags, "-", stdin=saved).stdout == expected


def test_every_character_of_each_encoding(hearth, messages):
    def rendered(saved):
        return hearth("template", "--messages", messages, "--chat-template", "-", stdin=saved).stdout

    high_bytes = b" ".join(bytes([byte]) for byte in range(0x80, 0x100))
    assert rendered(high_bytes) == high_bytes.decode("cp1252", errors="replace")
    wide = "".join(chr(code) for code in range(0x80, 0x110000, 97) if not 0xD800 <= code < 0xE000)
    assert rendered(wide.encode("utf-16")) == wide
    assert rendered("é ".encode() + "é.".encode("cp1252")) == "é é."
    assert rendered("a\ud83db".encode("utf-16", "surrogatepass") + b"c") == "a\ufffdb\ufffd"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"", "line 1"),
        (b'[\n{"role": "user",}]', "line 2"),
        (b'{"role": "user", "content": "hi"}', "must hold a JSON array of objects"),
        (b'["hi"]', "must hold a JSON array of objects"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
    ],
)
@pytest.mark.parametrize("flag", ["--messages", "--tools"])
def test_a_bad_file_is_the_users_input(hearth, vocabulary, messages, tmp_path, flag, content, words):
    path = tmp_path / "bad.json"
    if content is not None:
        path.write_bytes(content)
    message = refusal(hearth, "template", vocabulary, "--messages", messages, flag, path, expect=2)
    assert all(part in message for part in (flag, str(path), words))


def test_template_refusals(hearth, vocabulary, messages, tmp_path):
    def refused(*arguments, **how):
        return refusal(hearth, "template", "--messages", messages, *arguments, expect=2, **how)

    assert "give a MODEL or --chat-template" in refused()
    assert "NAME=JSON" in refused(vocabulary, "--var", "think")
    assert "goes in quotes" in refused(vocabulary, "--var", "name=Ada")
    for model in ([vocabulary], []):
        assert refused(*model, "--chat-template", tmp_path / "absent").startswith("--chat-template: cannot open")
    assert "both to come from stdin" in refused(vocabulary, "--messages", "-", "--tools", "-", stdin=b"[]")
