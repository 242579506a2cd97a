"""A user's shell with Environment Modules or Lmod, and small packages to load in it."""

import os
import shutil
import subprocess

import pytest

TOOLS = ["modules", "lmod"]
each_tool = pytest.mark.parametrize("tool", TOOLS)


def module_function(tool):
    command = os.environ.get("LMOD_CMD") if tool == "lmod" else shutil.which("modulecmd")
    if not command:
        pytest.skip(f"{tool} is not installed")
    return f'module() {{ local code; code=$({command} bash "$@"); local status=$?; eval "$code" && return $status; }}\n'


def login(project, tool, script, folder="etc/modulefiles"):
    """Runs the script with that folder of the root in MODULEPATH. `bld` works there too."""
    start = module_function(tool) + f'bld() {{ "{project.program}" "$@" >&2; }}\n'
    env = {**project.env, "LMOD_IGNORE_CACHE": "1", "LMOD_PAGER": "cat", "MODULEPATH": str(project.root / folder)}
    return subprocess.run(["bash", "-c", start + script], cwd=project.folder, env=env, text=True, capture_output=True)


def said(project, tool, script, folder="etc/modulefiles"):
    """The words that the script prints."""
    done = login(project, tool, script, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.split()


def add_script(project, name, header="", words="%{realversion}", version="1.0", **sections):
    """Its program prints NAME-WORDS."""
    install = f"install -D /dev/stdin %i/bin/{name} <<< $'#!/bin/sh\\necho {name}-{words}'"
    spec = project.spec(name, header, install=install, **sections)
    spec.write_text(spec.read_text().replace(f"{name} 1.0", f"{name} {version}", 1))


def add_library(project, name, header="", file="mesh"):
    """Its function returns NAME-VERSION."""
    project.spec(name, header, build=f"""
        echo 'const char *which(void) {{ return "{name}-%{{realversion}}"; }}' > l.c
        gcc $CFLAGS -shared -fPIC l.c -Wl,-soname,lib{file}.so -o lib{file}.so
    """, install=f"install -D lib{file}.so %i/lib/lib{file}.so")


def add_program(project, name, library):
    """Prints what the library that it has loaded returns."""
    project.spec(name, f"Requires: {library}", build=f"""
        echo 'int puts(const char *); const char *which(void); int main(void) {{ puts(which()); }}' > p.c
        gcc $CFLAGS p.c -L${library.upper()}_ROOT/lib -lmesh -o p
    """, install=f"install -D p %i/bin/{name}")
