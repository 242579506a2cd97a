"""The same inputs and root give the same bytes."""

import gzip
import io
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from harness import V2, V3, needs, output
from samples import add_base, add_tool


def a_day_later(project):
    """An environment in which the clock of every sandbox is a day ahead."""
    needs("faketime")
    stub = project.write("later/bwrap", f"""
        #!/bin/bash
        for word; do
          words+=("$word")
          [ "$word" = -- ] && ((!seen++)) && words+=(env NO_FAKE_STAT=1 {shutil.which("faketime")} -f +1d)
        done
        exec {shutil.which("bwrap")} "${{words[@]}}"
    """)
    stub.chmod(0o755)
    return {"PATH": f"{stub.parent}:{project.env['PATH']}"}


def images(project, *names):
    return {(name, variant["level"], file["path"]): file
            for name in names for variant in project.manifest(name)["variants"] for file in variant["files"]}


def test_another_user_umask_day_and_job_count_give_the_same_images(project):
    needs("zip")
    if os.geteuid() != 0:
        pytest.skip("only root can build as two users")
    project.configure(levels=[V2, V3])
    add_base(project)
    add_tool(project)
    local = project.write("specs/notes.file", "of the spec tree")
    project.spec("traps", "Requires: tool\nSource1: notes", {
        "sub/a.c": 'const char *when = __DATE__ " " __TIME__, *where = __FILE__;',
        "b.c": "const char *also = __FILE__;", "module.py": "NAMES = {'a', 'b', 'c', 'd', 'e', 'f'}",
    }, build="""
        cc $CFLAGS -g -c $PWD/sub/a.c
        cc $CFLAGS -g -c $PWD/b.c
        ar rcU libtraps.a a.o b.o
        cp %{SOURCE1} fresh
        gzip -k fresh
        zip -q fresh.zip fresh module.py
        { id; whoami; uname -n; umask; pwd; stat -c '%%a %%u %%g %%Y' sub module.py %{SOURCE1}; } > seen
        cp module.py %_tmppath
        (cd %_tmppath; python3 -c 'import module; print(module.NAMES)'; ls) >> seen
    """, install="cp libtraps.a fresh fresh.gz fresh.zip seen %i; date +%%s > %i/clock")

    project.build("traps", "-j1", umask=0o002)
    first, clock = images(project, "base", "tool", "traps"), int((project.prefix("traps") / "clock").read_text())
    shutil.rmtree(project.root)
    local.chmod(0o600)
    os.utime(local, (1e9, 1e9))
    project.configure(levels=[V2, V3], compile_cache=False)
    project.become_ordinary_user()
    project.build("traps", "-j3", umask=0o077, env={**a_day_later(project), "TZ": "Asia/Tokyo", "USER": "other"})
    second, prefix = images(project, "base", "tool", "traps"), project.prefix("traps")

    assert int((prefix / "clock").read_text()) - clock >= 86400 and (prefix / "seen").stat().st_uid != 0
    assert [key for key in {**first, **second} if first.get(key) != second.get(key)] == [("traps", V2, "clock")]
    assert output(["ar", "t", prefix / "libtraps.a"]) == "a.o\nb.o\n"
    assert gzip.decompress((prefix / "fresh.gz").read_bytes()) == b"of the spec tree"
    assert zipfile.ZipFile(prefix / "fresh.zip").read("fresh") == b"of the spec tree"


def test_shipped_archives_stay_and_damaged_ones_do_no_harm(project):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in "ab":
            entry = zipfile.ZipInfo(name, (2020, 1, 2, 3, 4, 6))
            entry.extra = b"UT\x05\x00\x01time"
            archive.writestr(entry, "text")
    member = b"name/           1600000000  12    34    644     3         `\nabc\n"
    whole = {"zip": packed.getvalue(), "gz": gzip.compress(b"text", mtime=1600000000), "a": b"!<arch>\n" + member * 2}
    chance, samples = random.Random(1), {}
    for suffix, good in whole.items():
        samples[f"whole.{suffix}"] = good
        for number in range(100):
            bad = bytearray(good[:chance.randrange(len(good))] if number % 3 == 0 else good)
            for _ in range(2 if bad else 0):
                bad[chance.randrange(len(bad))] = chance.choice(b"\0\xff-9 ")
            samples[f"{number}.{suffix}"] = bytes(bad)
    shipped = gzip.compress(b"with a published digest", mtime=1600000000)
    (project.folder / "specs/shipped.file").write_bytes(shipped)
    # With a byte before it, no sample is a copy of a source.
    (project.folder / "specs/samples.file").mkdir()
    for name, data in samples.items():
        (project.folder / "specs/samples.file" / name).write_bytes(b"x" + data)
    project.spec("pkg", "Source1: shipped\nSource2: samples\n## DISPATCHES *.a", install="""
        cp %{SOURCE1} %i/shipped.gz
        cd %{SOURCE2}
        for name in *; do tail -c +2 $name > %i/$name; done
    """)
    project.build("pkg")

    prefix = project.prefix("pkg")
    assert (prefix / "shipped.gz").read_bytes() == shipped
    for name, data in samples.items():
        after = (prefix / name).read_bytes()
        assert len(after) == len(data) and [after.count(text) for text in (b"text", b"abc")] == [
            data.count(text) for text in (b"text", b"abc")], name
    assert b"1600000000" not in (prefix / "whole.a").read_bytes()
    assert (prefix / "whole.gz").read_bytes() == gzip.compress(b"text", mtime=0)[:9] + whole["gz"][9:]
    assert b"time" not in (prefix / "whole.zip").read_bytes()
    assert {entry.date_time[0] for entry in zipfile.ZipFile(prefix / "whole.zip").infolist()} == {1980}


def test_the_check_builds_twice_and_passes_a_sound_package(project):
    project.configure(levels=[V2, V3])
    add_base(project)
    project.spec("pkg", "Requires: base\n## VECTORIZE", build="true",
                 install="printf '#!%s\\n' %i/bin/" + "long" * 20 + " > %i/script; chmod +x %i/script",
                 post="echo %i > $RPM_INSTALL_PREFIX/where")
    project.build("pkg")
    progress = project.bld("build", "pkg", "--check-reproducible").stderr
    for level in (V2, V3):
        assert progress.count(f"pkg {level}: build\n") == 2 and f"pkg {level}: reproducible" in progress
    assert "base" not in progress and list((project.root / ".bld/work").iterdir()) == []
    project.bld("verify")
    assert "sandbox" in project.bld("build", "pkg", "--check-reproducible", "--sandbox", "none", status=2).stderr


def test_the_check_names_the_files_that_differ(project):
    project.spec("pkg", install="""
        echo same > %i/same
        date +%%s > %i/clock
        echo %{makeprocesses} > %i/jobs
        touch %i/named-$BLD_JOBS
    """, post="echo $BLD_JOBS > $RPM_INSTALL_PREFIX/outside")
    report = project.json("build", "pkg", "--check-reproducible", "-j1", status=1)
    failure, = report["failures"]
    assert (failure["level"], failure["phase"]) == (V2, "reproduce")
    *differences, hint = failure["message"].splitlines()[1:]
    assert differences == ["clock: other content", "jobs: other content", "named-1: only in the first build",
                           "named-2: only in the second build", "<root>/outside: other content"]
    first, second = (Path(word) for word in hint.split() if word.startswith("/"))
    assert first == project.prefix("pkg")
    assert [(tree / "jobs").read_text() for tree in (first, second)] == ["-j1\n", "-j2\n"]
