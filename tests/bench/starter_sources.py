#!/usr/bin/env python3
"""Builds starter packages while a loopback server, in the place of the authors' addresses, gives the right archive,
a replaced one, and none. Prints a table, and exits 1 unless every case ends in the same package.

The alternates are the real ones, so this needs apt. Where the authors' archive can be had neither from their address,
nor from --archives, nor as Debian's, the right archive is a stand-in: Debian's files packed again, with its own digest
in our copy of the spec. The table says which it was.
"""

import argparse
import hashlib
import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parents[2]
CASES = ["right", "replaced", "missing"]


@dataclass
class Archive:
    package: str
    file: Path
    sha256: str
    is_authors: bool


class Row(NamedTuple):
    package: str
    case: str
    taken: str
    result: str


class Authors(http.server.ThreadingHTTPServer):
    """Serves https://HOST/PATH as /HOST/PATH. A package that `cases` does not name gets its right archives."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.archives: dict[str, Archive] = {}
        self.cases: dict[str, str] = {}
        self.asked: set[str] = set()


class Handler(http.server.BaseHTTPRequestHandler):
    server: Authors

    def do_GET(self) -> None:
        self.server.asked.add(self.path)
        archive = self.server.archives[self.path]
        case = self.server.cases.get(archive.package, "right")
        if case == "missing":
            return self.send_error(404)
        # With zeros after its end the archive has the same files and another digest, like one that was uploaded again.
        data = archive.file.read_bytes() + (bytes(512) if case == "replaced" else b"")
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_: Any) -> None:
        pass


class Stack:
    """A copy of the starter specs with a root and caches of its own, at one level."""

    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        shutil.copytree(CHECKOUT / "specs", folder / "specs", dirs_exist_ok=True)
        self.configure([])

    def configure(self, mirrors: list[str]) -> None:
        settings = re.sub("(?m)^toolfiles:.*", "", (CHECKOUT / "build.yaml").read_text())
        (self.folder / "build.yaml").write_text(f"{settings}root: root\nmirrors: {json.dumps(mirrors)}\n")

    def bld(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        env = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), "no_proxy": "127.0.0.1"}
        result = subprocess.run([str(self.program), "--levels", "x86-64-v2", *arguments], cwd=self.folder, env=env,
                                text=True, capture_output=True)
        require(result.returncode == 0, f"bld {' '.join(arguments)} failed\n{result.stderr}")
        return result

    def json(self, *arguments: str) -> Any:
        return json.loads(self.bld("--json", *arguments).stdout)

    def forget_downloads(self) -> None:
        """apt's index of source packages stays, as it takes long to read."""
        for name in ("files", "origins"):
            shutil.rmtree(self.folder / "cache/bld/downloads" / name, ignore_errors=True)


def require(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"error: {what}")


def pack_again(source: Path, target: Path) -> None:
    with tarfile.open(source) as old, tarfile.open(target, "w:bz2" if target.suffix == ".bz2" else "w:gz") as new:
        top = old.getnames()[0].split("/")[0]
        name = re.sub(r"\+ds|\.dfsg", "", top)
        for entry in old:
            content = old.extractfile(entry) if entry.isfile() else None
            entry.name = name + entry.name.removeprefix(top)
            entry.pax_headers = {}
            new.addfile(entry, content)


def take_the_authors_place(stack: Stack, server: Authors, packages: list[str], mirrors: list[str]) -> None:
    """Downloads every source in the usual way, hands it to the server, and points our copy of its spec there."""
    stack.configure(mirrors)
    fetched = stack.json("fetch", *packages)["sources"]
    stack.configure([])
    for package in stack.json("plan", *packages)["packages"]:
        name = package["name"]
        downloads = [source for source in fetched if source["package"] == name]
        for number, (url, download) in enumerate(zip(package["sources"], downloads)):
            spec = stack.folder / f"specs/{name}.spec"
            text = spec.read_text().replace(": https://", f": http://127.0.0.1:{server.server_port}/")
            file = stack.folder / "served" / name / url.rsplit("/", 1)[1]
            file.parent.mkdir(parents=True, exist_ok=True)
            digest = download["sha256"]
            is_authors = f"## SHA256 {number} {digest}" in text
            if is_authors:
                shutil.copy(download["file"], file)
            else:
                pack_again(Path(download["file"]), file)
                digest = hashlib.sha256(file.read_bytes()).hexdigest()
                # The first digest of a spec is that of its default version.
                text = re.sub(f"(?m)^(## SHA256 {number}) .*", rf"\1 {digest}", text, count=1)
            spec.write_text(text)
            server.archives[url.removeprefix("https:/")] = Archive(name, file, digest, is_authors)


def features(prefix: Path) -> set[str]:
    """The names of the installed files, and of the symbols that the libraries offer."""
    found = {str(path.relative_to(prefix)) for path in prefix.rglob("*")}
    for library in prefix.glob("lib/**/*.so"):
        symbols = subprocess.run(["nm", "-D", "--defined-only", library], text=True, capture_output=True, check=True)
        found |= {f"{library.name}: {line.split()[-1]}" for line in symbols.stdout.splitlines()}
    return {name for name in found if not re.match(r"\.bld/|etc/modulefiles/", name)}


def try_cases(stack: Stack, server: Authors, name: str, once: bool) -> Iterator[Row]:
    archives = {path: archive for path, archive in server.archives.items() if archive.package == name}
    built: list[str] = []
    first: set[str] = set()
    for case in CASES:
        server.cases, server.asked = {name: case}, set()
        stack.forget_downloads()
        fetch = stack.bld("--json", "fetch", name)
        sources = [source for source in json.loads(fetch.stdout)["sources"] if source["package"] == name]
        digests = [source["sha256"] for source in sources]
        require(server.asked >= set(archives), f"{name}, {case}: bld did not ask the server")
        require(all(source["url"].startswith("apt:") == (case != "right") for source in sources),
                f"{name}, {case}: bld took {sources}")
        warned = "another SHA-256" in fetch.stderr
        require(warned == (case == "replaced"), f"{name}, {case}: bld said\n{fetch.stderr}")

        result = "built above"
        if not once or digests != built:
            if built:
                stack.bld("remove", name)
            result = stack.json("build", name)["packages"][-1]["variants"][0]["result"]
            built = digests
        prefix = Path(stack.bld("prefix", name).stdout.strip())
        used = json.loads((prefix / ".bld/manifest.json").read_text())["variants"][0]["sources"]
        require([source["sha256"] for source in used] == digests, f"{name}, {case}: it was built from {used}")
        first = first or features(prefix)
        difference = sorted(first ^ features(prefix))
        yield Row(name, case, ", ".join(map(describe, sources, archives.values())),
                  f"differs in {', '.join(difference[:5])}" if difference else result)
    server.cases = {}


def describe(source: dict[str, str], archive: Archive) -> str:
    if source["sha256"] != archive.sha256:
        return "Debian's"
    if source["url"].startswith("apt:"):
        return "the authors', from Debian"
    return "the authors'" if archive.is_authors else "a stand-in"


def rows(program: Path, folder: Path, packages: list[str], mirrors: list[str], once: bool) -> Iterator[Row]:
    stack = Stack(program, folder)
    with Authors() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        take_the_authors_place(stack, server, packages, mirrors)
        # The plan has dependencies first, so nothing yet needs a package when it is removed.
        for package in stack.json("plan", *packages)["packages"]:
            if package["name"] in packages:
                yield from try_cases(stack, server, package["name"], once)
        server.shutdown()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", help="by default every starter package that downloads a source",
                        default=sorted(spec.stem for spec in CHECKOUT.glob("specs/*.spec")))
    parser.add_argument("--bld", type=Path, default=CHECKOUT / "build/bld")
    parser.add_argument("--archives", type=Path, help="a folder with authors' archives, under the names of their URLs")
    parser.add_argument("--once", action="store_true", help="do not build again from the bytes of the case before")
    options = parser.parse_args()
    mirrors = [str(options.archives.resolve())] if options.archives else []
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        print(f"{'Package':14}{'Server has':12}{'Archive taken':54}Result")
        for row in rows(options.bld.resolve(), Path(folder), options.packages, mirrors, options.once):
            print(f"{row.package:14}{row.case:12}{row.taken:54}{row.result}", flush=True)
            failed |= not row.result.startswith("built")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
