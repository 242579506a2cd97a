"""The quick part of tests/bench/starter_sources.py, and what every starter spec must say about its sources."""

import re
import sys

from harness import BLD, CHECKOUT, needs, output


def test_a_right_a_replaced_and_a_missing_archive_all_end_in_the_package():
    needs("apt-get")
    table = output([sys.executable, "-B", CHECKOUT / "tests/bench/starter_sources.py", "--bld", BLD, "libdeflate"])
    assert [re.split("  +", line) for line in table.splitlines()[1:]] == [
        ["libdeflate", "right", "the authors'", "built"],
        ["libdeflate", "replaced", "the authors', from Debian", "built"],
        ["libdeflate", "missing", "the authors', from Debian", "built"],
    ]


def test_every_source_has_an_alternate_and_its_origin_in_the_manual():
    manual = (CHECKOUT / "docs/dev/sources.md").read_text()
    specs = list(CHECKOUT.glob("specs/*.spec"))
    assert specs
    for spec in specs:
        text = spec.read_text()
        for number in re.findall(r"(?m)^Source(\d+): https://", text):
            assert f"## SHA256 {number} " in text and f"## ALTERNATE {number} apt:" in text, spec.name
        for digest in re.findall(r"(?m)^## SHA256 \d+ (.{8})", text):
            assert f"`{digest}`" in manual, spec.name
