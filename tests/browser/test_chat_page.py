"""The chat page, used as a person would."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.server import Server, wait_until

PROMPT = "What is the capital of France, and why?"
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}


@pytest.fixture
def page(visit, server):
    return visit(server)


def configure(page, settings):
    page.get_by_role("button", name="Settings").click()
    for label, value in settings.items():
        page.get_by_label(label).fill(str(value))
    page.get_by_role("button", name="Done").click()


def send(page, text):
    """Returns the request's body."""
    page.get_by_label("Message").fill(text)
    with page.expect_request("**/chat/completions") as sent:
        page.get_by_role("button", name="Send").click()
    return sent.value.post_data_json


def finished(page):
    answer = page.get_by_role("article", name="Answer").last
    expect(answer).to_have_attribute("aria-busy", "false")
    return answer


def answer_with(page, *chunks, source="local", end="data: [DONE]\n\n"):
    """Stands in for the model. A string is a piece of the text."""
    chunks = [{"choices": [{"delta": {"content": chunk}}]} if isinstance(chunk, str) else chunk for chunk in chunks]
    body = ": waiting\n\n" + "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + end
    headers = {"X-Hearth-Source": source, "Content-Type": "text/event-stream"}
    page.route("**/chat/completions", lambda route: route.fulfill(body=body, headers=headers))


def test_a_conversation(hearth, served, page):
    expect(page.get_by_label("Model").locator("option")).to_have_text(["smollm2"])
    configure(page, {"System prompt": "Be brief.", "Temperature": 0, "Token limit": 5})
    page.get_by_label("Message").press_sequentially(PROMPT + "\n")
    text = hearth("run", served["smollm2"], PROMPT, "--system=Be brief.", "--max-tokens=5", "--json").json["text"]
    answer = finished(page)
    expect(answer.locator(".markdown")).to_have_text(text)
    expect(answer.locator(".source")).to_have_text("local")
    expect(answer.locator(".tokens")).to_have_text("5 tokens")
    expect(answer).to_contain_text("Cut at the token limit")

    page.reload()
    request = send(page, "More")
    assert [message["content"] for message in request["messages"]] == ["Be brief.", PROMPT, text, "More"]
    assert (request["temperature"], request["max_completion_tokens"], "seed" in request) == (0, 5, False)
    with page.expect_request("**/chat/completions") as again:
        finished(page).get_by_role("button", name="Try again").click()
    assert again.value.post_data_json == request
    expect(page.get_by_role("article")).to_have_count(4)
    page.get_by_role("button", name="New chat").click()
    expect(page.get_by_role("article")).to_have_count(0)
    assert len(send(page, "Hello")["messages"]) == 2


@pytest.mark.parametrize("by_key", [True, False])
def test_an_answer_streams_until_it_is_stopped(server, page, by_key):
    def never_end(route):
        route.continue_(post_data={**route.request.post_data_json, "ignore_eos": True})

    page.route("**/chat/completions", never_end)
    send(page, PROMPT)
    answer = page.get_by_role("article", name="Answer")
    expect(answer.locator(".speed")).to_have_text(re.compile(r"[\d.]+ tokens/s"))
    expect(answer).to_have_attribute("aria-busy", "true")
    if by_key:
        page.keyboard.press("Escape")
    else:
        page.get_by_role("button", name="Stop").click()
    expect(finished(page).locator(".ending")).to_have_text("Stopped")
    expect(answer.locator(".markdown")).not_to_be_empty()
    wait_until(lambda: server.metric("hearth_requests_running") == 0)


def test_a_refusal_is_shown_and_does_not_spoil_the_chat(page):
    configure(page, {"Token limit": 2})
    send(page, "word " * 9000)
    expect(finished(page).locator(".problem")).to_contain_text("context holds 8192")
    assert send(page, "Hello")["messages"] == [{"role": "user", "content": "Hello"}]
    expect(finished(page).locator(".problem")).to_be_hidden()


@pytest.mark.parametrize(("chunks", "words"), [([], "connection was lost"), ([{"error": {"message": "<b>"}}], "<b>")])
def test_a_broken_stream_keeps_its_text(page, chunks, words):
    answer_with(
        page, {"choices": [{"delta": {"reasoning_content": "Hm."}}]}, "So far", *chunks, source="remote", end=""
    )
    send(page, PROMPT)
    answer = finished(page)
    expect(answer.locator(".problem")).to_contain_text(words)
    expect(answer.locator("details div, .markdown, .source")).to_have_text(["Hm.", "So far", "remote"])


def test_a_key_is_asked_for_and_a_model_is_chosen(hearth, served, visit):
    with Server(hearth, f"one={served['smollm2']}", f"two={served['smollm2']}", "--api-key", "sésame") as server:
        page = visit(server)
        page.get_by_role("textbox", name="API key").press_sequentially("wrong…\n")
        expect(page.get_by_text("refused that key")).to_be_visible()
        page.get_by_role("textbox", name="API key").press_sequentially("sésame\n")
        page.get_by_label("Model").select_option("two")
        page.reload()
        configure(page, {"Token limit": 2})
        assert send(page, PROMPT)["model"] == "two"
        expect(finished(page).locator(".source")).to_have_text("local")
        assert "sésame" not in page.evaluate("JSON.stringify(localStorage)")
    send(page, PROMPT)
    expect(finished(page)).to_contain_text("cannot be reached")


def test_the_theme_follows_the_system_unless_set(visit, server):
    page = visit(server, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(26, 24, 22)")
    page.get_by_role("button", name="Settings").click()
    page.get_by_label("Theme").select_option("light")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(251, 249, 246)")


def test_it_fits_a_phone(visit, server):
    page, wide = visit(server, **PHONE), "w" * 300
    answer_with(page, f"{wide}\n```\n{wide}\n```\n|{wide}|b|\n|-|-|")
    page.get_by_label("Message").press_sequentially("a\nb")
    expect(page.get_by_label("Message")).to_have_value("a\nb")
    send(page, wide)
    finished(page)
    assert page.evaluate("[document.documentElement, scroller].map(node => node.scrollWidth)") == [360, 360]
    expect(page.get_by_role("button", name="Send")).to_be_in_viewport(ratio=1)


def test_code_is_copied_exactly(visit, server):
    page, code = visit(server, permissions=["clipboard-read", "clipboard-write"]), 'if a < 1:\n\tprint("**x**")  # y'
    answer_with(page, "```python\n", code, "\n```")
    send(page, PROMPT)
    figure = finished(page).get_by_role("figure")
    expect(figure.locator("code span")).to_have_text(["if", "1", '"**x**"', "# y"])
    figure.get_by_role("button", name="Copy").click()
    expect(figure).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == code


def test_markup_stays_text(page):
    lines = [
        '<img src="x" onerror="document.title = 1">',
        "<script>document.title = 1</script> &amp;",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/metrics) [d](//example.invalid)",
    ]
    answer_with(page, "\n".join(lines))
    send(page, lines[0])
    assert finished(page).locator(".markdown *").all_text_contents() == ["\n".join(lines)]
    assert page.get_by_role("article", name="You").text_content() == lines[0]
    assert "TrustedHTML" in page.evaluate("try { document.body.innerHTML = '<b>' } catch (error) { error.message }")


def link(address, text):
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">{text}</a>'


SITE = "https://example.invalid/"
MARKDOWN = {
    "# A *b*\ntext\nmore\n\n---": "<h1>A <em>b</em></h1><p>text\nmore</p><hr>",
    "**a *b* c** ***d***": "<p><strong>a <em>b</em> c</strong> <strong><em>d</em></strong></p>",
    "~~a~~ _b_": "<p><del>a</del> <em>b</em></p>",
    "snake_case_name 2*3*4 a * b \\*c\\* **open": "<p>snake_case_name 2*3*4 a * b *c* **open</p>",
    "`*a*` `` b`c ``": "<p><code>*a*</code> <code>b`c</code></p>",
    "3. a\n   - b\n\n4. c\n- d": '<ol start="3"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>'
    "<ul><li><p>d</p></li></ul>",
    "> a\n> > b": "<blockquote><p>a</p><blockquote><p>b</p></blockquote></blockquote>",
    "a|b\n-|-:\n1|2\\|3": '<div class="table"><table><thead><tr><th class="">a</th><th class="right">b</th></tr>'
    '</thead><tbody><tr><td class="">1</td><td class="right">2|3</td></tr></tbody></table></div>',
    "````\n```\n# a": '<figure dir="ltr"><figcaption><span></span><button class="small">Copy</button></figcaption>'
    "<pre><code>```\n# a</code></pre></figure>",
    f"[**a**]({SITE}) ![b]({SITE}c)": f"<p>{link(SITE, '<strong>a</strong>')} {link(SITE + 'c', 'b')}</p>",
    f"(See {SITE}a_(b).)": f"<p>(See {link(SITE + 'a_(b)', SITE + 'a_(b)')}.)</p>",
}
RENDER = """async ([text, step]) => {
    const { showMarkdown } = await import("./web/markdown.js");
    const node = document.createElement("div");
    for (let end = step; end < text.length + step; end += step) showMarkdown(node, text.slice(0, end));
    return node.innerHTML;
}"""


def test_markdown_is_the_same_whole_and_letter_by_letter(page):
    for text, html in MARKDOWN.items():
        assert page.evaluate(RENDER, [text, len(text)]) == page.evaluate(RENDER, [text, 1]) == html


def test_a_model_stuck_on_one_mark_is_still_shown(page):
    for mark in ("> ", "- ", "*a ", "**a ", "`", "[", "[a](", "|", " ", "_", "http://"):
        text = mark * 20000 + "end"
        assert "end" in page.evaluate(RENDER, [text, len(text)]), mark
