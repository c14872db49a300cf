"""Many rows, through `run --file`."""

import csv
import io
import json
import random

import pytest

from tests.makers.scripted import END, pieces_of, scripted_model
from tests.makers.small import random_model, save_gguf, small_config
from tests.support.refusal import refusal
from tests.support.terminal import Terminal

# With --raw, the last character of a prompt decides its answer.
ANSWERS = {"1": "one", "2": '=A;"\nB', "3": "-5", "é": "hi"}
SCRIPTS = [[pieces_of(last)[-1], *pieces_of(answer), END] for last, answer in ANSWERS.items()]
CONTEXT = 64


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    scripted = scripted_model(*SCRIPTS, pieces_of("XYZX"), max_position_embeddings=CONTEXT)
    return save_gguf(scripted, tmp_path_factory.mktemp("rows") / "model.gguf")


@pytest.fixture
def run(hearth, model):
    def answer(content, *flags, expect=0):
        saved = content.encode() if isinstance(content, str) else content
        return hearth("run", model, "--raw", "--file", "-", *flags, stdin=saved, expect=expect)

    return answer


def test_each_answer_equals_its_solo_run(hearth, tmp_path):
    model = save_gguf(random_model(small_config("llama")), tmp_path / "random.gguf")
    prompts = ["a", "tell me more", "b" * 30, "why", "a", "the end"]
    (tmp_path / "in.txt").write_text("\n".join(prompts * 50))
    flags = ["--system", "be brief", "--max-tokens", 6, "--temperature", 1, "--seed", 7, "--json"]
    solo = [hearth("run", model, "say:", *flags, stdin=prompt.encode()).json["text"] for prompt in prompts]
    assert len(set(solo)) > 3
    for parallel in (1, 5):
        rows = hearth("run", model, "say:", "--file", tmp_path / "in.txt", "--parallel", parallel, *flags).json
        assert [(row["index"], row["text"]) for row in rows] == list(enumerate(solo * 50))


def test_a_row_has_all_its_sequences_and_logprobs(hearth, tmp_path):
    model = save_gguf(random_model(small_config("llama")), tmp_path / "random.gguf")
    command = ["run", model, "--max-tokens", 4, "--num-beams", 3, "--num-return-sequences", 2, "--logprobs", 1]
    solo = hearth(*command, "why", "--json").json
    assert len(solo["sequences"]) == 2
    (as_json,) = hearth(*command, "--file", "-", "--json", stdin=b"why").json
    (as_csv,) = csv.DictReader(io.StringIO(hearth(*command, "--file", "-", "--column", "q", stdin=b"q\nwhy").stdout))
    for key in ("sequences", "logprobs"):
        assert as_json[key] == json.loads(as_csv[key]) == solo[key]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines(run, encoding, end):
    result = run(end.join(["café ", "", '"x, 2', "3"]).encode(encoding))
    lines = ["café \thi\tstop", "\t\t\tempty row", '"x, 2\t\'=A;"\\nB\tstop', "3\t-5\tstop", ""]
    assert result.stdout == (end if end == "\r\n" else "\n").join(lines)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,Body\n7,x1\n", "id,Body,text,finish_reason,error\n7,x1,one,stop,\n"),
        ('body;n\r\n"a\r\n""1";1,5\r\n', 'body;n;text;finish_reason;error\r\n"a\r\n""1";1,5;one;stop;\r\n'),
        ("body\n\nid\tbody\n7\ta, 1", "body\n\nid\tbody\ttext\tfinish_reason\terror\n7\ta, 1\tone\tstop\t\n"),
        ("sep=|\nbody|n\n1\n", "sep=|\nbody|n|text|finish_reason|error\n1||one|stop|\n"),
        ("body\nwell, 1\n", 'body,text,finish_reason,error\n"well, 1",one,stop,\n'),
        ("id,body\n7,\n,\n", "id,body,text,finish_reason,error\n7,,,,empty row\n,,,,empty row\n"),
        ("body,n\n2,=x\n", 'body,n,text,finish_reason,error\n2,=x,"\'=A;""\nB",stop,\n'),
        ("body,text,hearth_text,Error\n", "body,text,hearth_text,Error,hearth_text_2,finish_reason,hearth_error\n"),
        (
            '{"body": "1", "n": 1.10}\n\n',
            '{"body": "1", "n": 1.10,"text":"one","finish_reason":"stop"}\n{"error":"empty row"}\n',
        ),
        ('{"body":3,"text":0}', '{"body":3,"text":0,"hearth_text":"-5","finish_reason":"stop"}\n'),
    ],
)
def test_rows_come_back_as_they_came(run, content, expected):
    assert run(content, "--column", "body").stdout == expected


def test_columns_are_joined_in_the_order_given(run):
    assert run("1,3\n", "--no-header", "--column", 2, "--column", 1).stdout == "1,3,one,stop,\n"


def test_a_columns_number_is_not_sought_among_the_data(run):
    rows = run("id,body\n1,x1\n2,x3\n", "--column", 2, "--json").json
    assert [row["text"] for row in rows] == ["one", "-5"]


def test_a_bad_row_fails_alone(run):
    content = f'id,body\n1,"open\n2,a,1\n3,{"q" * 2 * CONTEXT}\n4\n5,1\n'
    result = run(content, "--column", "body", expect=2)
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [row["text"] for row in rows] == ["", "", "", "", "one"]
    assert [row["body"] for row in rows[:2]] == ['"open', "a,1"]
    for row, cause in zip(rows, ["quote", "expected 2 cells, got 3", "--truncate", "got 1", ""], strict=True):
        assert cause in row["error"]
    assert "4 of 5 rows failed; the first is line 2" in result.stderr
    assert ["error" in row for row in run(content, "--column", "body", "--json", expect=2).json] == [*[True] * 4, False]

    lines = run('{"a":"1"}\n{"a": cut\n{"b":1}\n{"a":[]}', "--column", "a", expect=2).stdout.splitlines()
    assert ["error" in json.loads(line) for line in lines] == [False, True, True, True]
    assert json.loads(lines[1])["line"] == '{"a": cut'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_cells_survive_the_edges_of_the_window(run, encoding):
    choose = random.Random(0)
    notes = ["".join(choose.choices('é😀",;\n\r a', k=choose.choice([0, 9, 3000]))) for _ in range(600)]
    rows = [["body", "note"], *(["", note] for note in [*notes, "é\r\n" * 40_000])]
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    output = run(text.getvalue().encode(encoding), "--column", "body").stdout
    assert [row[:2] for row in csv.reader(io.StringIO(output, newline=""))] == rows


@pytest.mark.parametrize(
    ("name", "content", "flags", "words"),
    [
        ("a.csv", b"id,body\n1,2\n", [], "its columns are 'id', 'body'; say which to read with --column"),
        ("a.csv", b"id;body\n1;x\n", ["--column", "text"], "no column 'text'; its columns are 'id', 'body'"),
        ("a.csv", b"a,a\n1,2\n", ["--column", "a"], "several columns are named 'a'"),
        ("a.json", b'[\n{"a": 1},\n]', ["--column", "a"], "put one on each line"),
        ("a.csv", b"", ["--column", "a"], "the file is empty"),
        ("a.xlsx", b"PK\3\4", [], "save the sheet as CSV"),
        ("a.txt", b"ab\0\0c", [], "not text"),
        ("a.txt", b"1", ["--output", "./a.txt"], "would overwrite the input"),
        ("a.txt", b"1", ["--output", "absent/b.txt"], "no folder"),
    ],
)
def test_a_wrong_file_is_refused_before_the_model_loads(hearth, tmp_path, name, content, flags, words):
    (tmp_path / name).write_bytes(content)
    assert words in refusal(hearth, "run", "./absent", "--file", name, *flags, cwd=tmp_path, expect=2)
    assert (tmp_path / name).read_bytes() == content


def test_output_overwrites_no_other_flags_file(hearth, tmp_path):
    (tmp_path / "rows").write_text("text\na\n")
    (tmp_path / "text").write_text("[]")
    words = "run", "./absent", "--file", "rows", "--column", "text", "--output", "text"
    assert "the file of --messages" in refusal(hearth, *words, "--messages", "./text", cwd=tmp_path, expect=2)
    assert "no such file" in refusal(hearth, *words, cwd=tmp_path, expect=3)


def test_output_keeps_the_mark_that_excel_needs(run, tmp_path):
    out = tmp_path / "out.csv"
    result = run("body\né\n".encode("cp1252"), "--column", "body", "--output", out, "--json")
    assert result.json == {"path": str(out), "rows": 1, "failed": 0}
    assert out.read_bytes() == "body,text,finish_reason,error\né,hi,stop,\n".encode("utf-8-sig")


def test_ctrl_c_leaves_the_earlier_output(hearth, tmp_path):
    model = save_gguf(scripted_model(pieces_of("XYZX"), max_position_embeddings=1 << 20), tmp_path / "endless.gguf")
    rows, out = tmp_path / "rows.txt", tmp_path / "out.txt"
    rows.write_text("1\nX\nX\n")
    out.write_text("earlier")
    with Terminal(hearth, "run", model, "--raw", "--file", rows, "--output", out) as terminal:
        terminal.until("rows.txt [")
        terminal.type("\x03")
        terminal.finish(expect=130)
    assert out.read_text() == "earlier"
