"""A project that is a git repository, for the tests of `bld ci run`."""

import json

from harness import output


class Repository:
    def __init__(self, project):
        self.project = project
        self.out = project.folder / "out"
        project.write(".gitignore", "/root\n/home\n/out\n")
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        return output(["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments],
                      cwd=self.project.folder, env=self.project.env).strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "step")
        return self.git("rev-parse", "HEAD")

    def branch(self, name="change"):
        """Commits what there is, and starts a branch from there."""
        self.commit()
        self.git("checkout", "-q", "-b", name)

    def test(self, *arguments, status=0):
        """Commits and runs. Returns report.json, and keeps the text of summary.md."""
        self.commit()
        printed = self.project.bld("ci", "run", "--base", "main", "--out", self.out, *arguments, status=status).stdout
        self.summary = (self.out / "summary.md").read_text(errors="replace")
        assert printed == self.summary and self.summary.startswith("-1 " if status else "+1 ")
        return json.loads((self.out / "report.json").read_text())
