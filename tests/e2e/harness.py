"""Drives the real bld in a scratch project."""

import contextlib
import gzip
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BLD = Path(os.environ.get("BLD", CHECKOUT / "build/bld"))
V2, V3, V4 = "x86-64-v2", "x86-64-v3", "x86-64-v4"
NOBODY = 65534


@contextlib.contextmanager
def scratch_folder():
    """Not pytest's tmp_path, whose names are too long for a root and closed to other users."""
    folder = Path(tempfile.mkdtemp(prefix="bld-"))
    try:
        yield folder
    finally:
        subprocess.run(["chmod", "-R", "u+rwX", folder])
        shutil.rmtree(folder)


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def cpu_levels():
    """The psABI levels of this machine by the loader's own account, from the lowest up."""
    text = output(["/lib64/ld-linux-x86-64.so.2", "--help"])
    return [level for level in (V2, V3, V4) if f"{level} (supported" in text]


def needs_level(level):
    if level not in cpu_levels():
        pytest.skip(f"this CPU cannot run {level}")


def output(argv, **options):
    result = subprocess.run(argv, capture_output=True, text=True, **options)
    assert result.returncode == 0, f"{argv} gave {result.returncode}\n{result.stdout}{result.stderr}"
    return result.stdout


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "root"
        self.program = BLD
        self.user = {}
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "LC_ALL": "C.UTF-8"}
        for name in ("CUDA_HOME", "http_proxy", "https_proxy", "no_proxy"):
            if name in os.environ:
                self.env[name] = os.environ[name]
        (folder / "specs").mkdir()
        (folder / "home").mkdir()
        self.configure()

    def configure(self, **keys):
        """Writes build.yaml, as JSON. One level unless the test asks for more."""
        self.write("build.yaml", json.dumps({"specs": ["specs"], "root": "root", "levels": [V2], **keys}))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def archive(self, name, files, top=None):
        """A .tar.gz of {path: text} below one top folder. A text that starts with #! is executable."""
        path = self.folder / f"{name}.tar.gz"
        with gzip.GzipFile(path, "w", mtime=0) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            for file, text in files.items():
                data = textwrap.dedent(text).lstrip("\n").encode()
                entry = tarfile.TarInfo(f"{top or name}/{file}")
                entry.size, entry.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
                tar.addfile(entry, io.BytesIO(data))
        return path

    def spec(self, name, header="", files=None, **sections):
        """specs/NAME.spec at version 1.0. `files` become its source; sections that are not given are empty."""
        text = f"### RPM external {name} 1.0\n{textwrap.dedent(header)}\n"
        if files is not None:
            self.archive(f"{name}-1.0", files).rename(self.folder / "specs" / f"{name}-1.0.tar.gz.file")
            text += f"Source0: {name}-1.0.tar.gz\n"
            sections.setdefault("prep", f"%setup -q -n {name}-1.0")
        for section in dict.fromkeys(["prep", "build", "install", *sections]):
            text += f"%{section}\n{textwrap.dedent(sections.get(section, ''))}\n"
        return self.write(f"specs/{name}.spec", text)

    def use_copy_of_bld(self):
        shutil.copytree(BLD.parent / "libexec", self.folder / "tool/libexec")
        self.program = Path(shutil.copy(BLD, self.folder / "tool"))

    def become_ordinary_user(self):
        """If we are root, bld runs as nobody from here on, from a copy that nobody can reach."""
        if os.geteuid() != 0:
            return
        self.use_copy_of_bld()
        output(["chown", "-R", f"{NOBODY}:{NOBODY}", self.folder])
        self.user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"

    def start(self, *arguments, env=None, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([self.program, *arguments], cwd=self.folder, env={**self.env, **(env or {})},
                                text=True, errors="replace", **self.user, **options)

    def bld(self, *arguments, status=0, **options):
        """Runs bld, and insists on its exit status."""
        process = self.start(*arguments, **options)
        out, err = process.communicate()
        assert process.returncode == status, f"bld {arguments} gave {process.returncode}\n{out}{err}"
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.bld("--json", *arguments, **options).stdout)

    def build(self, *arguments, **options):
        """Returns {(package, level): result}."""
        packages = self.json("build", *arguments, **options)["packages"]
        return {(p["name"], v["level"]): v["result"] for p in packages for v in p["variants"] if v["level"]}

    def prefix(self, package, *arguments):
        return Path(self.bld("prefix", package, *arguments).stdout.rstrip("\n"))

    def manifest(self, package, *arguments):
        return json.loads((self.prefix(package, *arguments) / ".bld/manifest.json").read_text())

    def installed(self):
        return [package["name"] for package in self.json("list")["packages"]]

    def events(self, kind=None):
        """Those of the latest run that had work to do."""
        latest = max((self.root / ".bld/runs").iterdir(), key=lambda path: path.stat().st_mtime_ns)
        events = map(json.loads, latest.read_text().splitlines())
        return [event for event in events if kind in (None, event["event"])]
