"""Random stacks print the same number at every level. tests/bench/mixing_property.py tries many more."""

import pytest

from harness import V3, needs, needs_level
from mixed_stacks import try_stack


@pytest.mark.parametrize("seed", range(12))
def test_both_machines_agree_and_plain_stacks_stay_free(project, seed):
    needs_level(V3)
    needs("gfortran", "pkg-config")
    agrees, follows, rules = try_stack(project, seed)
    assert agrees and (follows or set(rules) <= {"free"})
