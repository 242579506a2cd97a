"""System images to build in, and a registry for them."""

import contextlib
import fcntl
import json
import socket
import subprocess

import pytest

from harness import BLD, needs, output, scratch_folder
from servers import free_ports, serving


def made_once(name, *arguments):
    """A tar archive from mmdebstrap, kept beside bld."""
    archive = BLD.parent / f"{name}.tar"
    with open(BLD.parent / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not archive.exists():
            needs("mmdebstrap")
            part = archive.with_name(f"{name}.part.tar")
            quickly = ["--dpkgopt=path-exclude=/usr/share/[dlm][oa][cn]*/*", "--dpkgopt=force-unsafe-io"]
            made = subprocess.run(["mmdebstrap", *quickly, *arguments, part], capture_output=True, text=True)
            if made.returncode != 0:
                pytest.skip(f"mmdebstrap cannot make {name}: {made.stderr[-300:]}")
            part.rename(archive)
    return archive


def debian_11():
    """It has gcc 10, which has no -march=x86-64-v2, and glibc 2.31, which has no hwcaps folders."""
    return made_once("debian11", "--variant=essential", "--include=gcc,libc6-dev,make,patch", "bullseye")


def debian_12_for_arm():
    """Its packages are only unpacked, since their scripts cannot run here. The hook makes the links that they would."""
    links = 'cd "$1/usr/bin" && ln -s gcc cc && ln -s mawk awk'
    return made_once("arm64", "--variant=extract", "--architectures=arm64", "--include=?essential",
                     "--include=gcc,libc6-dev,make,patch,mawk", "--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr",
                     f"--extract-hook={links}", "bookworm")


def add_layer(image, archive):
    """To an OCI layout, by a tool that is not ours."""
    needs("umoci")
    layout = image.rsplit(":", 1)[0]
    if subprocess.run(["umoci", "stat", "--image", image], capture_output=True).returncode != 0:
        subprocess.run(["umoci", "init", "--layout", layout], capture_output=True)
        output(["umoci", "new", "--image", image])
    output(["umoci", "raw", "add-layer", "--image", image, archive])


@contextlib.contextmanager
def registry():
    """Yields its host and port."""
    needs("docker-registry", "skopeo")
    with scratch_folder() as folder:
        [port] = free_ports(1)
        (folder / "config.yml").write_text(json.dumps({
            "version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
            "http": {"addr": f"127.0.0.1:{port}"}, "log": {"level": "error", "accesslog": {"disabled": True}}}))

        def listens():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        with serving(["docker-registry", "serve", folder / "config.yml"], listens):
            yield f"127.0.0.1:{port}"
