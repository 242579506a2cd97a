"""Runs docs/getting-started.md, with tiny local projects in place of its downloads."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BLD, CHECKOUT, needs

CJSON = {"one.c": "int one(void) { return 1; }",
         "libcjson.pc": "Name: libcjson\nDescription: a stand-in\nVersion: 1.7.18\n",
         "CMakeLists.txt": """
             cmake_minimum_required(VERSION 3.0)
             project(cJSON C)
             include(GNUInstallDirs)
             add_library(cjson SHARED one.c)
             install(TARGETS cjson)
             install(FILES libcjson.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
         """}
LZ4 = {"contrib/meson/one.c": CJSON["one.c"],
       "contrib/meson/meson.build": """
           project('lz4', 'c', version: '0.0.7')
           import('pkgconfig').generate(shared_library('lz4', 'one.c', install: true), filebase: 'liblz4')
       """}


@pytest.mark.parametrize("cmake_4", [False, True])
def test_every_command_works_and_prints_what_the_page_shows(project, cmake_4):
    needs("cmake", "meson")
    project.spec("xxhash", files={"xxhsum": "#!/bin/sh\n"}, install="install -D xxhsum %i/bin/xxhsum")
    page = (CHECKOUT / "docs/getting-started.md").read_text()
    for name, archive in [("cJSON", project.archive("cJSON-1.7.18", CJSON)),
                          ("lz4", project.archive("lz4-1.9.4", LZ4))]:
        page, count = re.subn(rf"Source: https://\S+/{name}/\S+", f"Source: file://{archive}", page)
        assert count == 1
    if cmake_4:
        prefix = Path(os.environ.get("BLD_NEWER_TOOLS", "/nonexistent"), "cmake")
        if not prefix.exists():
            pytest.skip("BLD_NEWER_TOOLS has no CMake 4")
        page, count = re.subn(r"system: \[cmake, meson\]", f"system: {{cmake: {{prefix: {prefix}}}, meson: }}", page)
        assert count == 1

    script, shown = "", []
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", page[page.index("## Build and use"):], re.M | re.S):
        if kind == "sh":
            script += text
            continue
        script += "".join(f"{line[2:]} || true\n" for line in text.splitlines() if line.startswith("$ "))
        shown.append("".join(line for line in text.splitlines(True) if not line.startswith("$ ")))
    # One job, so that the order of the lines is fixed.
    script = f'bld() {{ (exec -a bld "{BLD}" --offline -j1 "$@"); }}\n{script}'
    result = subprocess.run(["bash", "-ec", script], cwd=project.folder, env=project.env, text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0 and result.stdout.endswith("\n0.0.7\n"), result.stdout
    assert "warning" not in result.stdout.replace("0 warnings", "").replace("Warnings", ""), result.stdout
    assert len(shown) == 2
    for text in shown:
        pattern = re.escape(text).replace(re.escape("\n...\n"), r"\n(?:.*\n)*?").replace(re.escape("..."), ".*")
        assert re.search(pattern, result.stdout), f"{text}\nis not in\n{result.stdout}"
