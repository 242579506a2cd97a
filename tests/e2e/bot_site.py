"""A repository of specs on a forge, and the bot's own checkout of it. The forges are bot_gitea.py and bot_github.py."""

import contextlib
import glob
import json
import os
import shutil

from harness import Project, output

REPO = "owner/specs"
# tess may test, sam and sue may sign, and walt has write access. stranger can only read and comment.
USERS = ["owner", "bot", "tess", "sam", "sue", "walt", "stranger"]
CI = {"testers": ["Tess"], "signers": ["sam", "sue"], "archs": ["Other_amd64_gcc12"], "results": "results"}
UNSIGNED = {"externals-pending", "pending-signatures"}
SIGNED = {"externals-approved", "fully-signed"}


def add_hello(project, word, flags="", **sections):
    source = f"""
        #include <stdio.h>
        float twice(float x) {{ return 2 * x; }}
        int main(void) {{ return puts("{word}") < 0; }}
    """
    sections.setdefault("build", f"cc {flags} $CFLAGS hello.c -o hello")
    project.spec("hello", files={"hello.c": source}, install="install -D hello %i/bin/hello", **sections)


def git(folder, *arguments, **env):
    return output(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", "-C", folder, *arguments],
                  env={"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **env}).strip()


class Site:
    """`author` is where changes are written, and `checkout` is where the bot runs."""

    def __init__(self, folder, forge):
        folder.chmod(0o755)
        self.folder, self.forge = folder, forge
        for name in ("author", "checkout", "tmp"):
            (folder / name).mkdir()
        (folder / "tmp").chmod(0o1777)
        self.author, self.checkout = Project(folder / "author"), Project(folder / "checkout")
        self.results = self.checkout.folder / "results"
        self.checkout.env.update(BLD_FORGE_TOKEN=forge.token, GITHUB_API_URL=forge.api, GITHUB_REPOSITORY=REPO,
                                 TMPDIR=str(folder / "tmp"), no_proxy="127.0.0.1")
        self.configure()
        add_hello(self.author, "old")
        self.git("init", "-q", "-b", "main")
        self.forge.publish(self, "main", self.commit())
        self.branches, self.heads = {}, {}

    def git(self, *arguments, **env):
        return git(self.author.folder, *arguments, **env)

    def configure(self, ci=None, **keys):
        """Of the bot's checkout, and of the author's for the next commit."""
        self.author.configure(ci={**CI, **(ci or {})}, **keys)
        shutil.copy(self.author.folder / "build.yaml", self.checkout.folder)

    def commit(self):
        self.git("add", "specs", "build.yaml")
        # Far in the past: no date of a commit may count.
        self.git("commit", "-q", "--allow-empty", "-m", os.urandom(8).hex(), GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
        return self.git("rev-parse", "HEAD")

    def open(self, **options):
        """A pull request of what the author has written. Their folder goes back to the base."""
        self.git("checkout", "-q", "--detach")
        head = self.commit()
        self.git("checkout", "-q", "main")
        number = self.forge.open(self, f"topic{len(self.heads)}", head, **options)
        self.branches[number], self.heads[number] = f"topic{len(self.heads)}", head
        return number

    def push(self, number, head=None):
        """One more commit, or a forced push of `head`."""
        head = head or self.git("commit-tree", "-m", "more", "-p", self.heads[number], self.heads[number] + "^{tree}",
                                GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
        self.forge.publish(self, self.branches[number], head, number)
        self.heads[number] = head

    def say(self, number, user, text):
        return self.forge.say(number, user, text)

    def bot(self, *arguments, **options):
        result = self.checkout.bld("ci", "bot", "-v", *map(str, arguments), **options)
        assert self.forge.token not in result.stdout + result.stderr
        return result

    def start_bot(self, *arguments):
        with open(self.folder / "bot.log", "a") as log:
            return self.checkout.start("ci", "bot", "--interval", "0.3", *map(str, arguments), stdout=log, stderr=log)

    def event(self, **fields):
        return str(self.checkout.write("event.json", json.dumps(fields)))

    def labels(self, number):
        return self.forge.labels(number)

    def states(self, number):
        """Of the head's statuses, oldest first."""
        return [state for state, _ in self.forge.statuses(self.heads[number])]

    def summary(self, number):
        [body] = [c["body"] for c in self.forge.comments(number) if c["user"]["login"] == self.forge.bot]
        assert self.forge.token not in body
        return body

    def runs(self, number):
        """The ids of the requests that have a folder of results."""
        return sorted(int(folder.name) for folder in (self.results / str(number)).glob("*"))

    def snapshot(self, number):
        files = {path: path.stat().st_mtime_ns for path in self.results.glob("[0-9]*/**/*")}
        return self.forge.history(number), self.forge.statuses(self.heads[number]), files

    def sleepers(self):
        """How many builds of add_sleeper() are under way."""
        count = 0
        for file in glob.glob("/proc/[0-9]*/cmdline"):
            with contextlib.suppress(OSError), open(file, "rb") as words:
                count += words.read().startswith(f"{self.folder}/sleeper".encode())
        return count

    def add_sleeper(self):
        self.author.spec("slow", build=f"(exec -a {self.folder}/sleeper sleep 600)")
