"""A mock of the routes of GitHub that the bot uses, with the limits that GitHub documents, and git over HTTP."""

import base64
import contextlib
import gzip
import hashlib
import http.server
import itertools
import json
import os
import re
import subprocess
import threading
import time
import urllib.parse

from bot_site import REPO, git
from harness import scratch_folder

PAGE = 100


@contextlib.contextmanager
def serving(handler):
    """Yields the URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextlib.contextmanager
def running_github():
    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with github.lock:
                status, headers, data = github.answer(self.command, self.path, self.headers, body)
                github.requests.append((self.command, self.path, status, time.monotonic()))
            with contextlib.suppress(ConnectionError):
                self.send_response_only(status)
                for name, value in {"Date": self.date_time_string(), **headers, "Content-Length": len(data)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_DELETE = answer

    with scratch_folder() as folder, serving(Handler) as url:
        github = GitHub(url, folder)
        yield github


class GitHub:
    bot = "github-actions[bot]"
    token = "ghs_onlyTheMockKnowsThisToken"

    def __init__(self, url, folder):
        self.api, self.bare = url, folder
        git(folder, "init", "-q", "--bare")
        self.lock = threading.RLock()
        self.ids = itertools.count(5_000_000_000)
        self.pulls, self.notes, self.checks, self.activity = {}, {}, {}, {}
        self.requests = []  # method, path, status and time
        self.hooks = []  # see on()
        self.shows_pushes = True

    def stamp(self):
        """A new id, and a time that is a second later for each."""
        id = next(self.ids)
        return id, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(id - 3_200_000_000))

    def on(self, pattern, action):
        """Calls `action` at the next request that matches. It may return the answer: status, headers and JSON."""
        self.hooks.append((pattern, action))

    def answer(self, method, target, headers, body):
        url = urllib.parse.urlsplit(target)
        if url.path.startswith("/git/"):
            return self.upload_pack(method, headers, body)
        reply = None
        for hook in self.hooks:
            if re.search(hook[0], f"{method} {target}"):
                self.hooks.remove(hook)
                reply = hook[1]()
                break
        if headers["Authorization"] != f"Bearer {self.token}" or not headers["User-Agent"]:
            reply = 401, {}, {"message": f"Bad credentials: {headers['Authorization']}"}
        elif headers["X-GitHub-Api-Version"] != "2022-11-28":
            reply = 400, {}, {"message": "this mock answers as version 2022-11-28 does"}
        query = dict(urllib.parse.parse_qsl(url.query))
        path = re.sub(f"^/(repos/{REPO}|repositories/7)/", "", urllib.parse.unquote(url.path))
        status, more, value = reply or self.route(f"{method} {path}", query, json.loads(body or "null"))
        if method == "GET" and status == 200 and isinstance(value, list):
            size, page = min(int(query.get("per_page", 30)), PAGE), int(query.get("page", 1))
            links = {"prev": page - 1, "next": page + 1 if len(value) > size * page else 0}
            more["Link"] = ", ".join(f'<{self.api}/repositories/7/{path}?per_page={size}&page={number}>; rel="{name}"'
                                     for name, number in links.items() if number)
            value = value[size * (page - 1):size * page]
        data = b"" if status == 204 else json.dumps(value).encode()
        if method == "GET" and status == 200:
            more["ETag"] = f'"{hashlib.sha256(data).hexdigest()}"'
            if headers["If-None-Match"] == more["ETag"]:
                return 304, {}, b""
        return status, more, data

    def upload_pack(self, method, headers, body):
        if headers["Authorization"] != "Basic " + base64.b64encode(f"x-access-token:{self.token}".encode()).decode():
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        kind, flags = ("advertisement", ["--advertise-refs"]) if method == "GET" else ("result", [])
        data = subprocess.run(["git", "upload-pack", "--stateless-rpc", *flags, self.bare], stdout=subprocess.PIPE,
                              input=gzip.decompress(body) if headers["Content-Encoding"] else body,
                              env={"PATH": os.environ["PATH"], "GIT_PROTOCOL": "version=2"}).stdout
        return 200, {"Content-Type": f"application/x-git-upload-pack-{kind}"}, data

    def route(self, request, query, body):
        def matches(pattern):
            found = re.fullmatch(pattern, request)
            return found and [int(group) if group.isdigit() else group for group in found.groups()]

        too_long = 422, {}, {"message": "Validation Failed"}
        if request == "GET /user":
            return 403, {"X-RateLimit-Remaining": 999}, {"message": "Resource not accessible by integration"}
        if request == "GET pulls":
            return 200, {}, [pull for pull in reversed(self.pulls.values()) if pull["state"] == "open"]
        if (found := matches(r"GET pulls/(\d+)")) and found[0] in self.pulls:
            return 200, {}, self.pulls[found[0]]
        if request == "GET /repos/stranger/specs/activity" and self.shows_pushes:
            return 200, {}, self.activity[query["ref"]][::-1]
        if (found := matches(r"GET collaborators/(.*)/permission")):
            return 200, {}, {"permission": {"owner": "admin", "walt": "write"}.get(found[0], "read")}
        if (found := matches(r"GET issues/(\d+)/comments")):
            return 200, {}, self.comments(found[0])
        if (found := matches(r"POST issues/(\d+)/comments")):
            if len(body["body"]) > 65536:
                return too_long
            return 201, {}, self.notes[self.say(found[0], self.bot, body["body"])]
        if (found := matches(r"PATCH issues/comments/(\d+)")):
            return too_long if len(body["body"]) > 65536 else (200, {}, self.edit(found[0], body["body"]))
        if (found := matches(r"DELETE issues/comments/(\d+)")):
            return 204, {}, self.notes.pop(found[0])
        if (found := matches(r"GET commits/(\w+)/statuses")):
            return 200, {}, self.checks.get(found[0], [])[::-1]
        if (found := matches(r"POST statuses/(\w+)")):
            if len(body["description"]) > 140 or body["state"] not in ("pending", "success", "failure", "error"):
                return too_long
            return 201, {}, self.add_status(found[0], self.bot, **body)
        if (found := matches(r"POST issues/(\d+)/labels")) and all(isinstance(name, str) for name in body["labels"]):
            self.set_labels(found[0], self.labels(found[0]) | set(body["labels"]))
            return 200, {}, []
        if (found := matches(r"DELETE issues/(\d+)/labels/(.*)")) and found[1] in self.labels(found[0]):
            self.set_labels(found[0], self.labels(found[0]) - {found[1]})
            return 200, {}, []
        return 404, {}, {"message": "Not Found"}

    # What the tests do, as in bot_gitea.py.

    def publish(self, site, branch, head, number=None):
        site.git("push", "-q", self.bare, f"+{head}:refs/heads/{branch}")
        with self.lock:
            id, now = self.stamp()
            self.activity.setdefault(f"refs/heads/{branch}", []).append({"id": id, "after": head, "timestamp": now})
            if number:
                self.pulls[number]["head"]["sha"] = head

    def open(self, site, branch, head, fork=True):
        self.publish(site, branch, head)
        with self.lock:
            number = len(self.pulls) + 1
            self.pulls[number] = {"id": next(self.ids), "number": number, "state": "open", "labels": [],
                                  "head": {"sha": head, "ref": branch, "repo": {"full_name": "stranger/specs"}},
                                  "base": {"ref": "main", "repo": {"clone_url": f"{self.api}/git/specs.git"}}}
        return number

    def change(self, number, state="open", base="main"):
        self.pulls[number]["state"], self.pulls[number]["base"]["ref"] = state, base

    def say(self, number, user, text):
        with self.lock:
            id, now = self.stamp()
            self.notes[id] = {"id": id, "issue": number, "user": user and {"login": user}, "body": text,
                              "created_at": now, "updated_at": now, "html_url": f"{self.api}/comment/{id}"}
        return id

    def edit(self, comment, text):
        self.notes[comment].update(body=text, updated_at=self.stamp()[1])
        return self.notes[comment]

    def add_status(self, head, user, **fields):
        self.checks.setdefault(head, []).append({"id": next(self.ids), "creator": {"login": user}, **fields})
        return self.checks[head][-1]

    def comments(self, number):
        with self.lock:
            return [comment for comment in self.notes.values() if comment["issue"] == number]

    def history(self, number):
        return [request for request in self.requests if request[0] != "GET"]

    def set_labels(self, number, names):
        self.pulls[number]["labels"] = [{"id": 1, "name": name} for name in sorted(names)]

    def labels(self, number):
        return {label["name"] for label in self.pulls[number]["labels"]}

    def statuses(self, head):
        return [(status["state"], status["description"]) for status in self.checks.get(head, [])]
