"""A release outlasts whatever happens in its root. tests/bench/releases.py tries many more seeds."""

import itertools
import shutil

from logins import add_script, said
from moving import preload
from released_stack import run_campaign
from test_faults import KILLER


def test_each_release_answers_as_on_its_first_day(project):
    counts = run_campaign(project, seed=0)
    assert counts["builds beside a release"] and counts["checks"] > 20


def test_a_kill_at_any_step_leaves_the_earlier_state_or_the_new(project):
    project.configure(stack="tool")
    add_script(project, "tool")
    project.build()
    for command in "create r1", "create r2", "use r1":
        project.bld("release", *command.split())
    add_script(project, "tool", version="2.0")
    project.build()
    killer = preload(project, KILLER)
    releases, start = project.root / "releases", project.folder / "start"

    def state():
        return {path.name: (path.resolve().name, sorted(str(file.relative_to(path)) for file in path.rglob("*")))
                for path in releases.glob("[!.]*")}

    for command in "create r3", "use r3", "remove r2":
        shutil.copytree(releases, start, symlinks=True)
        before, seen = state(), []
        for step in itertools.count(1):
            process = project.start("release", *command.split(), env={**killer, "KILL_AT": str(step)})
            errors = process.communicate()[1]
            if process.returncode != -9:
                break
            seen.append(state())
            # What the killed run has left under hidden names stays for the next one to deal with.
            for path in releases.glob("[!.]*"):
                path.unlink() if path.is_symlink() else shutil.rmtree(path)
            shutil.copytree(start, releases, symlinks=True, dirs_exist_ok=True)
        assert process.returncode == 0, errors
        assert before != state() and before in seen and all(one in (before, state()) for one in seen)
        shutil.rmtree(start)
    assert said(project, "modules", "module load tool; tool", "releases/current/modulefiles") == ["tool-2.0"]
