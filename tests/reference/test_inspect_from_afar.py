"""`inspect` on a hub name, for real ONNX models: one with external weights, and one that holds its own."""

import pytest

from tests.makers.genai import smollm2_genai
from tests.makers.optimum_export import distilgpt2_onnx
from tests.python.hub_site import REPO, Site
from tests.python.mock_hub import MockHub
from tests.python.test_hub_inspect import facts, inspect, publish


@pytest.mark.parametrize("make", [lambda: smollm2_genai("int4"), distilgpt2_onnx], ids=["genai", "optimum"])
def test_headers_give_the_same_answer(hearth, tmp_path, make):
    folder = make()
    with MockHub() as hub:
        site = Site(hearth, hub, tmp_path, None)
        size = publish(hub, folder)
        assert facts(inspect(site, REPO)) == facts(inspect(site, folder))
        assert hub.bytes_sent < size / 50
