"""Prints the tables again from the JSON files of `python -m bench`, and draws their chart."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bench.chart import draw
from bench.compare import Spread, Standing, standings
from bench.engines import DECODE, MEMORY, PROMPT, START
from bench.results import Results, load

TITLES = {
    PROMPT: "Prompt, tokens/s",
    DECODE: "Decode, tokens/s",
    START: "Start to first token, s",
    MEMORY: "Peak memory / (file + KV)",
}
LIMIT_TITLES = {
    "memory": "Reading memory, GB/s",
    "int4": "4-bit weights, GMAC/s",
    "int8": "8-bit weights, GMAC/s",
    "float": "Floats, GMAC/s",
}

Cells = Sequence[object]


def table(header: Cells, rows: Iterable[Cells]) -> str:
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) if lines[1:] else ""


def who(peer: Standing) -> str:
    return ", ".join(filter(None, (peer.engine, peer.setting)))


def limit_rows(results: Results) -> Iterator[Cells]:
    for name, title in LIMIT_TITLES.items():
        limits = [one.limits[name] for result in results.workloads.values() for one in result.rounds]
        yield title, Spread.of([limit.rate / 1e9 for limit in limits]), max(limits, key=lambda one: one.rate).method


def figure_table(results: Results, figure: str) -> str:
    has_limit, rows = figure in (PROMPT, DECODE), []
    for name, result in results.workloads.items():
        if found := standings(result, figure):
            ours, *peers = found
            cells = [name, ours.rounds, ours.value]
            cells += [who(peers[0]), peers[0].value, peers[0].ratio] if peers else ["", "", ""]
            if has_limit:
                work = sum(result.demands.get(figure, {}).values())
                cells += [f"{ours.value.median * work / 1e9:.1f}", ours.percent_of_limit] if work else ["", ""]
            rows.append(cells)
    header = [TITLES[figure], "Rounds", "Hearth", "Best peer", "Its figure", "Hearth / peer"]
    return table(header + ["GMAC/s" if figure == PROMPT else "GB/s", "% of the limit"] * has_limit, rows)


def other_peer_rows(results: Results) -> Iterator[Cells]:
    for name, result in results.workloads.items():
        for figure, title in TITLES.items():
            for peer in standings(result, figure)[2:]:
                yield who(peer), name, title, peer.rounds, peer.value, peer.ratio


def markdown(results: Results) -> str:
    others = Spread.of([one.other_busy_cores for result in results.workloads.values() for one in result.rounds])
    parts = [
        f"{results.processor}, {results.threads} threads; median (lowest–highest).\n"
        f"Cores busy with other work: {others}.",
        table(["Limit", "Measured", "Best by"], limit_rows(results)),
        *(figure_table(results, figure) for figure in TITLES),
        table(["Other peer", "Model", "Figure", "Rounds", "Its figure", "Hearth / peer"], other_peer_rows(results)),
    ]
    return "\n\n".join(filter(None, parts))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.report", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a later one replaces the same workload")
    parser.add_argument("--chart", type=Path, metavar="OUT.svg")
    arguments = parser.parse_args()
    try:
        results = load(arguments.files)
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"these are not results of python -m bench: {error!r}")
    print(markdown(results))
    if arguments.chart:
        arguments.chart.write_text(draw(results), encoding="utf-8")


if __name__ == "__main__":
    main()
