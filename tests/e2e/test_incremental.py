"""After any edit, an incremental build equals a clean one. tests/bench/reuse_property.py tries many more seeds."""

import pytest

from edited_stack import WAYS, run_campaign


@pytest.mark.parametrize("seed", [0, 1])
def test_an_incremental_build_equals_a_clean_one(project, seed):
    # The two seeds share the kinds of edits between them.
    counters = run_campaign(project, seed, share=slice(seed, None, 2), further_edits=2)
    assert [way for way in WAYS if not counters[way]] == []
