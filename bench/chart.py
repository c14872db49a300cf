"""Draws the results as an SVG: each engine's speed as a share of the machine's limit."""

import math
from collections.abc import Iterator
from html import escape

from bench.compare import Standing, standings
from bench.engines import DECODE, PROMPT
from bench.results import Results
from bench.workloads import TITLES

PANELS = {PROMPT: "Prompt: share of the multiply-add limit", DECODE: "Decode: share of the memory limit"}
LABELS_WIDTH, PANEL_WIDTH, AXIS_WIDTH, TOP, ROW_HEIGHT, BAR_HEIGHT = 190, 340, 250, 58, 40, 13
# The chart has a ground of its own, so it is legible even where the page's theme is not the system's.
STYLE = """
svg { --ground: #fff; --ink: #1f2328; --soft: #59636e; --line: #d1d9e0; --ours: #d9540b; --peer: #98a1ab }
@media (prefers-color-scheme: dark) {
  svg { --ground: #0d1117; --ink: #f0f6fc; --soft: #9ea7b3; --line: #3d444d; --ours: #f7843b; --peer: #656c76 }
}
text { font: 12px system-ui, sans-serif; fill: var(--ink) }
.bold { font-weight: 600 } .soft { fill: var(--soft) } .end { text-anchor: end } .middle { text-anchor: middle }
.ground { fill: var(--ground) } .ours { fill: var(--ours) } .peer { fill: var(--peer) } line { stroke: var(--line) }
.beside { font-size: 11px; paint-order: stroke; stroke: var(--ground); stroke-width: 3px }
"""


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(words)}</text>'


def bar(x: float, y: float, width: float, style: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR_HEIGHT}" rx="2" class="{style}"/>'


def share(one: Standing) -> float:
    return one.percent_of_limit.median if one.percent_of_limit else 0


def rate(one: Standing) -> str:
    return f"{one.value.median:,.0f}" if one.value.median >= 100 else f"{one.value.median:.1f}"


def panel(left: float, title: str, pairs: list[list[Standing]]) -> Iterator[str]:
    # A model that partly fits the caches can pass the memory limit.
    scale = AXIS_WIDTH / max(100, *(math.ceil(share(one)) for pair in pairs for one in pair))
    yield text(left, TOP - 32, title, "bold")
    for percent in (0, 25, 50, 75, 100):
        x = left + scale * percent
        yield text(x, TOP - 13, f"{percent}%", "soft middle")
        yield f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{TOP - 7}" y2="{TOP + len(pairs) * ROW_HEIGHT - 5}"/>'
    for row, (ours, *peers) in enumerate(pairs):
        y = TOP + row * ROW_HEIGHT
        lead = f", {peers[0].ratio.median:.2f}×" if peers else ""
        yield bar(left, y, scale * share(ours), "ours")
        yield text(left + scale * share(ours) + 5, y + 11, rate(ours) + lead, "beside bold")
        for peer in peers:
            y += BAR_HEIGHT + 2
            name = peer.engine.replace("ONNX Runtime", "ORT")
            yield bar(left, y, scale * share(peer), "peer")
            yield text(left + scale * share(peer) + 5, y + 11, f"{rate(peer)}, {name}", "beside soft")


def legend(y: float, results: Results) -> Iterator[str]:
    for x, style, words in ((0, "ours", "Hearth"), (80, "peer", "The best peer")):
        yield bar(LABELS_WIDTH + x, y, BAR_HEIGHT, style)
        yield text(LABELS_WIDTH + x + BAR_HEIGHT + 6, y + 11, words)
    note = f"Numbers are tokens a second. {results.processor}, {results.threads} threads."
    yield text(LABELS_WIDTH + len(PANELS) * PANEL_WIDTH - 16, y + 11, note, "soft end")


def draw(results: Results) -> str:
    shown = {name: result for name, result in results.workloads.items() if result.demands}
    if not shown:
        raise SystemExit("none of these workloads has a limit to draw")
    width, bottom = LABELS_WIDTH + len(PANELS) * PANEL_WIDTH, TOP + len(shown) * ROW_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {bottom + 32}" role="img">',
        "<title>Hearth and the best peer, as shares of the machine's limits</title>",
        f'<style>{STYLE}</style><rect width="100%" height="100%" rx="6" class="ground"/>',
    ]
    for row, name in enumerate(shown):
        parts.append(text(LABELS_WIDTH - 12, TOP + row * ROW_HEIGHT + 18, TITLES.get(name, name), "end"))
    for column, (figure, title) in enumerate(PANELS.items()):
        pairs = [standings(result, figure)[:2] for result in shown.values()]
        parts += panel(LABELS_WIDTH + column * PANEL_WIDTH, title, pairs)
    return "\n".join([*parts, *legend(bottom + 6, results), "</svg>\n"])
