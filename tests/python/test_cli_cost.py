"""cost, against the formula of docs/cost.md worked out another way: over the machine's whole life."""

import pytest

from tests.python.mock_remote import DONE, ROLE, Reply, chunk, refuse, usage
from tests.support.refusal import refusal

SIZES = ["--prompt-tokens", 30, "--new-tokens", 10, "--repeat", 2]
PRICES = ["--hardware-price", 900, "--life-years", 2, "--watts", 40, "--kwh-price", 0.3]
CLOUD = ["--cloud-input-price", 200, "--cloud-output-price", 600]


@pytest.fixture
def cost(hearth, near_model):
    return lambda *flags, **how: hearth("cost", near_model, *SIZES, *PRICES, *CLOUD, *flags, **how)


@pytest.mark.parametrize("batch", [1, 3])
def test_the_figures_follow_from_the_measured_speed(cost, batch):
    result = cost("--batch", batch, "--json").json
    speed, hours = result["local"], 2 * 365.25 * 24
    requests = hours * 3600 / (30 / speed["prompt_tps"] + 10 / speed["decode_tps"])
    millions, power_bill = requests * 40 / 1e6, 0.04 * hours * 0.3
    assert result["lifetime_tokens"] == pytest.approx(millions * 1e6)
    assert result["local_per_million"] == pytest.approx((900 + power_bill) / millions)
    assert result["electricity_per_million"] == pytest.approx(power_bill / millions)
    assert result["cloud_per_million"] == 300
    even = result["break_even_tokens"] / 1e6
    assert 900 + power_bill * even / millions == pytest.approx(300 * even)
    assert speed["first_token_ms"] == pytest.approx(1000 * batch * 30 / speed["prompt_tps"])
    assert "remote" not in result


def test_the_edges_of_breaking_even(cost):
    free_cloud = ["--cloud-input-price", 0, "--cloud-output-price", 0]
    assert cost(*free_cloud, "--json").json["break_even_tokens"] is None
    assert "never" in cost(*free_cloud).stdout
    assert cost("--hardware-price", 0, "--json").json["break_even_tokens"] == 0
    assert "hardware's life allows" in cost("--life-years", 1e-12).stdout
    assert "hours a day" in cost().stdout


def test_prices_that_are_assumed_are_told(hearth, near_model, cost):
    assert (
        "assuming --cloud-input-price 0.5 --cloud-output-price 1.5;"
        in hearth("cost", near_model, *SIZES, *PRICES).stderr
    )
    assert cost().stderr == ""


def test_a_remote_is_timed_too(cost, remote):
    remote.replies = [
        Reply([ROLE, 0.1, chunk(content="a"), 0.01, chunk(content="b", finish="stop"), usage(40, 2), DONE])
    ]
    flags = ["--remote", remote.url, "--remote-model", "big"]
    speed = cost(*flags, "--json").json["remote"]
    assert speed["first_token_ms"] >= 100
    assert speed["decode_tps"] > 0
    first, second = (request.body for request in remote.requests)
    assert first["max_tokens"] == 10
    assert first["messages"] != second["messages"]
    assert "cloud speed" in cost(*flags).stdout
    remote.replies = [refuse(500)]
    assert "HTTP 500" in cost(*flags, expect=1).stderr


@pytest.mark.parametrize("flag", ["--watts=-1", "--life-years=0", "--kwh-price=0,3", "--watts=1e999", "--new-tokens=0"])
def test_a_wrong_figure_is_named(hearth, near_model, flag):
    assert flag.partition("=")[0] in refusal(hearth, "cost", near_model, flag, expect=2)
