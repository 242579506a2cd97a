"""Input past a stated limit is refused, under a cap on memory and CPU time."""

import gzip
import resource
import tarfile

import pytest

from harness import output
from web_pages import web_pages

TITLE = "### RPM external pkg 1.0\n"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**32, 2**32))


def tenfold(first, line, times):
    return first + "".join(line(step) for step in range(1, times + 1))


@pytest.mark.parametrize("files, message", [
    ({"specs/pkg.spec": TITLE + "%define a %a\nRequires: %a"}, "64 deep"),
    ({"specs/pkg.spec": TITLE + tenfold(f"%define a0 {'x' * 1000}\n",
                                        lambda n: f"%define a{n} " + f"%{{a{n - 1}}}" * 10 + "\n", 9) + "Source: %a9"},
     "64 MiB"),
    ({"specs/pkg.spec": TITLE + "%if " + "(" * 100000 + "\n%endif"}, "200 levels"),
    ({"specs/pkg.spec": TITLE + f"%define a %[{'(' * 199}%a{')' * 199}]\nSource: %a"}, "200 levels"),
    ({"specs/pkg.spec": TITLE + "# " + "%{a " * 10**6 + "}" * 10**6}, "64 MiB"),
    ({"specs/pkg.spec": TITLE + "%define f() %#\n# %f %{rep %{quote:a } 1000000}"}, "64 MiB"),
    ({"specs/pkg.spec": TITLE + "## IMPORT f\n" * 10**5, "specs/f.file": "#\n" * 10**5}, "16 MiB"),
    ({"specs/pkg.spec": TITLE + "## INCLUDE f0", **{f"specs/f{n}.file": f"## INCLUDE f{n + 1}" for n in range(99)}},
     "32 deep"),
    ({"specs/pkg.spec": TITLE + "#" * 2**25}, "16 MiB"),
    ({"build.yaml": tenfold("a0: &a0 [text]\n", lambda n: f"a{n}: &a{n} [" + f"*a{n - 1}, " * 10 + "]\n", 12)},
     "aliases are expanded: the limit is 32 MiB"),
    ({"build.yaml": "specs: " + "[" * 100000}, "32 deep"),
    ({"bld.lock": '["\uf700", ' + "[" * 10**6 + "]" * 10**6 + "]", "specs/pkg.spec": TITLE}, "200 deep"),
], ids=["macro depth", "macro size", "expression depth", "expressions in macros", "unknown macros", "arguments",
        "imports", "include depth", "spec size", "YAML aliases", "YAML depth", "JSON depth"])
def test_input_past_a_limit_is_refused(project, files, message):
    for name, text in files.items():
        (project.folder / name).write_text(text)
    error = project.bld("plan", "pkg", status=2, preexec_fn=capped).stderr
    assert message in error and len(error) < 10000


def test_a_runaway_log_ends_the_build(project):
    project.spec("pkg", build="truncate -s 2G /proc/self/fd/1; sleep 1000")
    assert "its log has grown past 1 GiB" in project.bld("build", "pkg", status=1, preexec_fn=capped).stderr


@pytest.mark.parametrize("scheme", ["http", "file"])
def test_a_download_past_the_limit_is_refused(project, scheme):
    size = 32 * 2**30 + 1
    with open(project.folder / "big.tar", "wb") as file:
        file.truncate(size)
    with web_pages({"/big.tar": [b""]}, length=size) as site:
        project.spec("pkg", f"Source: {site if scheme == 'http' else project.folder.as_uri()}/big.tar")
        error = project.bld("fetch", "pkg", status=1, preexec_fn=capped, env={"no_proxy": "*"}).stderr
    assert "big.tar: it is larger than the limit of 32 GiB" in error and "pkg.spec:2" in error


def holes(project):
    """65 files of 1 GiB, none of which is past the limit alone."""
    for number in range(65):
        with open(project.folder / f"hole{number}", "wb") as file:
            file.truncate(2**30)
    output("tar --remove-files -Sczf specs/big.tgz hole*", shell=True, cwd=project.folder)
    return project.folder / "specs/big.tgz"


def crowd(project):
    """2,001,001 entries. One folder is among them, and it comes after the first 30,000."""
    def entries(name, count):
        entry = tarfile.TarInfo(name)
        entry.type = tarfile.DIRTYPE
        return gzip.compress(entry.tobuf() * count)

    thousand = entries(".", 1000)
    path = project.folder / "specs/big.tgz"
    path.write_bytes(thousand * 30 + entries("late", 1) + thousand * 1971)
    return path


@pytest.mark.parametrize("make, message", [(holes, "limit of 64 GiB"), (crowd, "limit of 2000000 entries")])
def test_an_archive_past_a_limit_is_refused_before_it_fills_the_disk(project, make, message):
    make(project)
    project.spec("pkg", "Source: big.tgz", prep="%setup -c")
    error = project.bld("build", "pkg", status=1, preexec_fn=capped).stderr
    assert message in error and "pkg.spec:2" in error
    left = [path.name for path in project.root.rglob("*")]
    assert "big.tgz" in left and not [name for name in left if name.startswith(("hole", "late"))]


@pytest.mark.parametrize("digest", ["", f"## SHA256 0 {'0' * 64}"], ids=["no digest", "another digest"])
def test_a_download_that_unpacks_past_the_limit_is_not_kept(project, digest):
    project.spec("pkg", f"Source: {holes(project).as_uri()}\n{digest}")
    assert "limit of 64 GiB" in project.bld("fetch", "pkg", status=1, preexec_fn=capped).stderr
    assert not list((project.folder / "home").rglob("big.tgz"))
