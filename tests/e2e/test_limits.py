"""Input past a stated limit is refused, under a cap on memory and CPU time. Untidy input is taken as it was meant."""

import resource

import pytest

TITLE = "### RPM external pkg 1.0\n"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def tenfold(first, line, times):
    return first + "".join(line(step) for step in range(1, times + 1))


@pytest.mark.parametrize("files, message", [
    ({"specs/pkg.spec": TITLE + "%define a %a\nRequires: %a"}, "64 deep"),
    ({"specs/pkg.spec": TITLE + tenfold(f"%define a0 {'x' * 1000}\n",
                                        lambda n: f"%define a{n} " + f"%{{a{n - 1}}}" * 10 + "\n", 9) + "Source: %a9"},
     "64 MiB"),
    ({"specs/pkg.spec": TITLE + "%if " + "(" * 100000 + "\n%endif"}, "200 levels"),
    ({"specs/pkg.spec": TITLE + "## INCLUDE f0", **{f"specs/f{n}.file": f"## INCLUDE f{n + 1}" for n in range(99)}},
     "32 deep"),
    ({"specs/pkg.spec": TITLE + "#" * 2**25}, "16 MiB"),
    ({"build.yaml": tenfold("a0: &a0 [text]\n", lambda n: f"a{n}: &a{n} [" + f"*a{n - 1}, " * 10 + "]\n", 12)},
     "aliases"),
    ({"build.yaml": "specs: " + "[" * 100000}, "nest"),
], ids=["macro depth", "macro size", "expression depth", "include depth", "spec size", "YAML aliases", "YAML depth"])
def test_input_past_a_limit_is_refused(project, files, message):
    for name, text in files.items():
        (project.folder / name).write_text(text)
    error = project.bld("plan", "pkg", status=2, preexec_fn=capped).stderr
    assert message in error and len(error) < 10000


def test_a_runaway_log_ends_the_build(project):
    project.spec("pkg", build="truncate -s 2G /proc/self/fd/1; sleep 1000")
    assert "its log has grown past 1 GiB" in project.bld("build", "pkg", status=1, preexec_fn=capped).stderr


@pytest.mark.parametrize("spoil", [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: text.replace(b": ", b":\t").replace(b"external ", b"external\t"),
    lambda text: text.replace(b"\n", b"  \n"),
    lambda text: text.rstrip(),
    lambda text: text.replace(b"Requires", b"# caf\xe9\nRequires"),
    lambda text: text.replace(b"Requires", b"requires"),
    lambda text: text.replace(b"one two", b"one, two"),
], ids=["CRLF", "BOM", "tabs", "trailing blanks", "no last newline", "Latin-1", "lower case", "commas"])
def test_an_untidy_spec_in_an_untidy_folder_builds_the_same(project, spoil):
    project.spec("one")
    project.spec("two")
    folder = project.folder / "mes spécifications"
    folder.mkdir()
    text = TITLE + "Requires: one two\n%prep\n%build\n%install\necho $ONE_VERSION %n > %i/text\n"
    (folder / "pkg.spec").write_bytes(spoil(text.encode()))
    assert sorted(name for name, _ in project.build("pkg", "--specs", folder)) == ["one", "pkg", "two"]
    version = project.prefix("one").name
    assert (project.prefix("pkg", "--specs", folder) / "text").read_text() == f"{version} pkg\n"
