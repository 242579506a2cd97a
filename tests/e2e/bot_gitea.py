"""A real Gitea on loopback."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from datetime import datetime

from bot_site import REPO, USERS
from harness import NOBODY, needs, output, scratch_folder, wait_until

PASSWORD = "not-a-secret"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SETTINGS = """
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$10$50
[api]
; so that every list has several pages
MAX_RESPONSE_ITEMS = 4
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
"""


@contextlib.contextmanager
def running_gitea():
    needs("gitea")
    with scratch_folder() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(folder), "USER": "git"}}
        program = shutil.which("gitea")
        # Gitea does not run as root.
        if os.geteuid() == 0:
            program = shutil.copy(program, folder)
            os.chown(folder, NOBODY, NOBODY)
            os.chown(folder / "app.ini", NOBODY, NOBODY)
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        command = [program, "-c", folder / "app.ini"]
        output([*command, "migrate"], **options)
        output([*command, "admin", "user", "create", "--admin", "--username", "admin0", "--password", PASSWORD,
                "--email", "admin@example.org", "--must-change-password=false"], **options)
        probe.close()
        server = subprocess.Popen([*command, "web"], **options)
        try:
            yield Gitea(port, server)
        finally:
            server.kill()
            server.wait()


class Gitea:
    bot = "bot"

    def __init__(self, port, server):
        self.host = f"127.0.0.1:{port}"
        self.api = f"http://{self.host}/api/v1"

        def is_up():
            assert server.poll() is None, "Gitea has stopped"
            with contextlib.suppress(OSError):
                return self.call("GET", "/version", user="admin0")

        wait_until(is_up, "Gitea")
        for user in USERS:
            self.call("POST", "/admin/users", user="admin0", username=user, password=PASSWORD,
                      email=f"{user}@example.org", must_change_password=False)
        scopes = ["write:repository", "write:issue", "read:user"]
        self.token = self.call("POST", "/users/bot/tokens", user="bot", name="bot", scopes=scopes)["sha1"]

    def call(self, method, path, user="owner", **fields):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        url = self.api + (path if path.startswith("/") else f"/repos/{REPO}/{path}".rstrip("/"))
        request = urllib.request.Request(url, json.dumps(fields).encode() if fields else None,
                                         {"Authorization": f"Basic {login}", "Content-Type": "application/json"},
                                         method=method)
        with DIRECT.open(request) as reply:
            return json.loads(reply.read() or "null")

    @contextlib.contextmanager
    def repository(self):
        """Private, so that git needs the token too."""
        self.call("POST", "/user/repos", name="specs", private=True, default_branch="main")
        for user in USERS[1:]:
            self.call("PUT", f"collaborators/{user}", permission={"bot": "admin", "walt": "write"}.get(user, "read"))
        yield self
        self.call("DELETE", "")

    def push(self, site, user, branch, head):
        site.git("push", "-q", f"http://{user}:{PASSWORD}@{self.host}/{user}/specs.git", f"+{head}:refs/heads/{branch}")
        # Gitea takes note of a push a moment later.
        wait_until(lambda: not self.call("GET", "")["empty"], "the first commit")

    def publish(self, site, branch, head, number=None):
        self.push(site, "owner", branch, head)

        def is_recorded():
            pushes = [entry for entry in self.history(number) if entry["type"] == "pull_push"]
            return json.loads(pushes[-1]["body"])["commit_ids"][-1] == head

        if number:
            wait_until(is_recorded, "the push to appear in the pull request")

    def open(self, site, branch, head, fork=False):
        user = "stranger" if fork else "owner"
        if fork:
            self.call("POST", "forks", user=user, name="specs")
        self.push(site, user, branch, head)
        source = f"{user}:{branch}" if fork else branch
        return self.call("POST", "pulls", user=user, title=branch, head=source, base="main")["number"]

    def change(self, number, **fields):
        self.call("PATCH", f"pulls/{number}", **fields)

    def say(self, number, user, text):
        return self.call("POST", f"issues/{number}/comments", user=user, body=text)["id"]

    def edit(self, comment, text):
        # Its times are in whole seconds.
        made = datetime.fromisoformat(self.call("GET", f"issues/comments/{comment}")["created_at"])
        wait_until(lambda: time.time() >= made.timestamp() + 1, "the next second")
        self.call("PATCH", f"issues/comments/{comment}", user="walt", body=text)

    def add_status(self, head, user, **fields):
        self.call("POST", f"statuses/{head}", user=user, **fields)

    def comments(self, number):
        return self.call("GET", f"issues/{number}/comments")

    def history(self, number):
        entries = self.call("GET", f"issues/{number}/timeline")
        return [{key: entry[key] for key in ("type", "body", "updated_at")} for entry in entries]

    def labels(self, number):
        return {label["name"] for label in self.call("GET", f"issues/{number}/labels")}

    def statuses(self, head):
        found, page = [], 1
        while more := self.call("GET", f"commits/{head}/statuses?page={page}"):
            found, page = found + more, page + 1
        return [(status["status"], status["description"]) for status in sorted(found, key=lambda status: status["id"])]
