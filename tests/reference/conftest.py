"""Collects every measured divergence for the end of the run."""

import pytest

from tests.support.logits import mean_kl


@pytest.fixture
def assert_close(record_property):
    def check(reference, logits, bound, label=""):
        divergence = mean_kl(reference, logits)
        record_property("divergence", (divergence, bound, label))
        assert divergence < bound

    return check


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    terminalreporter.section("mean KL divergence from the reference, and its bound")
    for report in reports:
        for name, value in report.user_properties:
            if name == "divergence":
                divergence, bound, label = value
                terminalreporter.line(f"{divergence:8.1e}  {bound:5.0e}  {report.head_line} {label}")
    terminalreporter.section("least cosine with the reference, and its bound")
    for report in reports:
        for cosine, bound in (value for name, value in report.user_properties if name == "cosine"):
            terminalreporter.line(f"{cosine:.7f}  {bound:<6}  {report.head_line}")
