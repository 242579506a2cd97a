"""`ci.network`, in a network of the test's own that leads nowhere. One server answers at an address of each class."""

import os
import sys

import pytest

from harness import needs
from repository import Repository

PUBLIC, OTHERS = "11.0.0.1", ["127.0.0.2", "10.0.0.1", "169.254.0.1"]
SERVER = """
    import http.server, subprocess, sys, threading

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            print(self.connection.getsockname()[0] + self.path, file=log, flush=True)
            self.send_response(302 if self.path == "/away" else 200)
            self.send_header("Location", "http://10.0.0.1:8080/redirected")
            self.end_headers()

    log = open("home/asked", "a")
    threading.Thread(target=http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[1:]))
"""


@pytest.fixture
def repository(project):
    needs("unshare", "ip", "curl")
    wrapper = project.write("home/bld", f"""
        #!/bin/bash -e
        [ "$1" = --inside ] || exec unshare {"-n" if os.geteuid() == 0 else "-rn"} "$0" --inside "$@"
        shift
        ip link set lo up
        for address in {PUBLIC} {" ".join(OTHERS[1:])}; do ip address add $address dev lo; done
        exec {sys.executable} {project.write("home/server.py", SERVER)} {project.program} "$@"
    """)
    wrapper.chmod(0o755)
    project.program = wrapper
    project.env = {key: value for key, value in project.env.items() if "proxy" not in key}
    project.spec("other")
    return Repository(project)


def asked(project):
    return sorted((project.folder / "home/asked").read_text().split())


def test_a_named_package_reaches_only_public_addresses(project, repository):
    project.configure(ci={"network": ["net"]})
    repository.branch()
    project.spec("net", "## NETWORK", build=f"""
        curl -f http://{PUBLIC}:8080/plain http://{PUBLIC}:8080/second
        curl -f --proxytunnel http://{PUBLIC}:8080/tunnel
        if curl -fL http://{PUBLIC}:8080/away; then exit 1; fi
        for host in {" ".join(OTHERS)} localhost; do
          for way in "--noproxy ," "--noproxy , --proxytunnel" "--noproxy *"; do
            if (set -f; curl -f $way http://$host:8080/private); then exit 1; fi
          done
        done
    """)
    repository.test()
    assert asked(project) == [f"{PUBLIC}/{name}" for name in ("away", "plain", "second", "tunnel")]


def test_a_change_cannot_name_one(project, repository):
    repository.branch()
    project.configure(ci={"network": ["net"]})
    project.spec("net", "## NETWORK", build=f"curl http://{PUBLIC}:8080/plain")
    assert "ci.network on the base" in repository.test(status=1)["failures"][0]["message"] and asked(project) == []
