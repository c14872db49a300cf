"""The benchmark's arithmetic, on figures whose result is known."""

from bench.report import Sample, Spread, compare, markdown


def samples(engine, setting, **rounds):
    return [
        Sample("m", engine, setting, dict(zip(rounds, values, strict=True)))
        for values in zip(*rounds.values(), strict=True)
    ]


def test_each_figure_meets_the_peers_best_setting_round_by_round():
    rows = list(
        compare(
            samples("Hearth", "", prompt_tps=[200, 600, 300], first_token_s=[1, 1, 2])
            + samples("peer", "on", prompt_tps=[100, 150, 100], first_token_s=[8, 8, 8])
            + samples("peer", "off", prompt_tps=[90, 500, 80], first_token_s=[4, 2, 5])
        )
    )
    assert [(row.figure, row.peer_setting, row.ratio) for row in rows] == [
        ("prompt_tps", "on", Spread(3, 2, 4)),
        ("first_token_s", "off", Spread(0.4, 0.25, 0.5)),
    ]
    assert "| m | Prompt, tokens/s | 300 (200–600) | peer, on | 100 (100–150) | 3.00 (2.00–4.00) |" in markdown(rows)
