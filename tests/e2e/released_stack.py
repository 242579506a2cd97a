"""Random builds, failures, releases, removals and kills. Each release must answer as on the day that it was made."""

import collections
import random
import re

from harness import V2, V3
from logins import TOOLS, said
from moving import preload
from test_faults import KILLER
from trees import content_of

NEEDS = {"low": [], "mid": ["low"], "top": ["mid"], "side": ["low"]}
ACTIONS = ("version comment host toolfile levels rebuild trial failure release release use use retire remove gc "
           "undo").split()


class Campaign:
    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        self.specs = {name: {"version": 1, "comment": 0} for name in NEEDS}
        self.earlier, self.levels, self.made, self.current = [], [V2], {}, None
        self.counts, self.steps = collections.Counter(), {}
        self.killer = preload(project, KILLER)
        project.write("host/bin/maker", "#!/bin/sh\necho maker 1.0\n").chmod(0o755)
        project.write("host/data", "0")
        self.write()

    def write(self, failing=None):
        """Each program prints a file through its built-in prefix, and runs its dependencies by their names."""
        self.project.configure(levels=self.levels, stack=["top", "side", "mid@9"], toolfiles=["host"], cache="none",
                               system={"maker": {"prefix": "host"}})
        for name, needs in NEEDS.items():
            header = "".join(f"Requires: {need}\n" for need in needs) or "## VECTORIZE\nBuildRequires: maker\n"
            host = "" if needs else "$(cat $MAKER_ROOT/data)"
            spec = self.project.spec(name, header + f"# {self.specs[name]['comment']}", install=f"""
                install -D /dev/stdin %i/bin/{name} <<< $'#!/bin/sh\\ncat %i/says; {"".join(needs)}'
                echo {name}-%{{realversion}}-{host} > %i/says
            """, check="false" if name == failing else "")
            spec.write_text(spec.read_text().replace(" 1.0\n", f" {self.specs[name]['version']}\n", 1))

    def run(self, *command, may_kill=True):
        """Kills every third, at one of the steps that the last such command took. Returns whether it succeeded."""
        kind = command[:2] if command[0] == "release" else command[0]
        at = self.chance.randint(1, self.steps.get(kind, 8)) if may_kill and self.chance.random() < 1 / 3 else 0
        process = self.project.start(*command, env={**self.killer, "KILL_AT": str(at)})
        errors = process.communicate()[1]
        assert process.returncode in (0, 1, 2, -9), errors
        if process.returncode == 0:
            self.steps[kind] = max(1, int(re.findall(r"steps (\d+)", errors)[-1]))
        assert may_kill or process.returncode == 0, errors
        self.counts["kills"] += process.returncode == -9
        self.counts["builds beside a release"] += "a release keeps" in errors
        return process.returncode == 0

    def act(self, action):
        name, number = self.chance.choice(sorted(NEEDS)), self.chance.randint(2, 8)
        release = self.chance.choice(sorted(self.made) or ["none"])
        if action in ("version", "comment"):
            self.earlier.append({name: dict(spec) for name, spec in self.specs.items()})
            self.specs[name][action] = number
        elif action == "undo" and self.earlier:
            self.specs = self.earlier.pop()
        elif action == "host":
            self.project.write("host/data", str(number))
        elif action == "toolfile":
            self.project.write(f"host/{name}.xml", f'<tool name="{name}" version="{number}"/>')
        elif action == "levels":
            self.levels = [V2] if V3 in self.levels else [V2, V3]
        self.write(name if action == "failure" else None)
        if action == "release":
            self.counts["names"] += 1
            self.run("build", may_kill=False)
            self.run("release", "create", f"r{self.counts['names']}")
        elif action == "use":
            self.current = release if self.run("release", "use", release) else self.current
        elif action == "retire":
            self.run("release", "remove", release)
        else:
            self.run(*{"rebuild": ["build", name, "--rebuild"], "trial": ["build", f"{name}@{number}"],
                       "remove": ["remove", name, "--all", "--dependents"],
                       "gc": ["gc", "--keep", str(number % 2)]}.get(action, ["build"]))
        return release

    def observe(self, release, tool):
        script = "".join(f"(module load {name} && {name})\n" for name in ("top", "side", "mid"))
        files = [content_of(self.project.root / module["prefix"]) for module in release["modules"]]
        return said(self.project, tool, script, release["modulefiles"]), files

    def check(self, action, named, tools):
        releases = {release["name"]: release for release in self.project.json("release", "list")["releases"]}
        assert set(self.made) - set(releases) <= ({named} if action == "retire" else set())
        self.made = {name: self.made.get(name) or self.observe(release, TOOLS[0]) for name, release in releases.items()}
        for name, release in releases.items():
            assert len(self.made[name][0]) == 7
            for tool in tools:
                assert self.observe(release, tool) == self.made[name], f"{name} under {tool}, after {action}"
                self.counts["checks"] += 1
        [current] = [name for name in releases if releases[name]["current"]] or [None]
        assert current in (self.current, named if action == "use" else self.current)
        self.current = current


def run_campaign(project, seed, rounds=1):
    """Each round takes every action once. Returns counts of what has happened."""
    campaign = Campaign(project, seed)
    campaign.run("build", may_kill=False)
    campaign.run("release", "create", "r0", may_kill=False)
    campaign.run("release", "use", "r0", may_kill=False)
    campaign.current = "r0"
    campaign.check("release", None, TOOLS)
    for _ in range(rounds):
        for number, action in enumerate(campaign.chance.sample(ACTIONS, len(ACTIONS))):
            campaign.check(action, campaign.act(action), [TOOLS[number % 2]])
    campaign.write()
    campaign.run("build", may_kill=False)
    campaign.run("gc", "--keep", "0", may_kill=False)
    campaign.check("gc", None, TOOLS)
    return campaign.counts
