"""Fixtures and hooks. What the tests import is in harness.py."""

import os

import pytest

from harness import Project, scratch_folder


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU, so CI may skip it")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not report.skipped:
        return
    reason = f"{item.nodeid}: {report.longrepr[2]}"
    if os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"CI runs every test. {reason}"
    elif "BLD_SKIP_LOG" in os.environ:
        with open(os.environ["BLD_SKIP_LOG"], "a") as log:
            print(reason, file=log)


@pytest.fixture
def project():
    """An empty project with a root and a cache of its own."""
    with scratch_folder() as folder:
        yield Project(folder)
