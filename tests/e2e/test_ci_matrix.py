"""Presets, and what `bld ci run` tells a reviewer beside its verdict."""

import http.server
import re

import pytest

from bot_github import serving
from harness import V2, V3, needs
from repository import Repository

PRESETS = {"gcc": {"compilers": {"cxx": "g++"}}, "clang": {"compilers": {"cxx": "clang++"}},
           "cxx17": {"cxx_flags": "-std=c++17"}, "cxx20": {"cxx_flags": "-std=c++20"}}
MATRIX = {"compiler": ["gcc", "clang"], "standard": ["cxx17", "cxx20"]}


def test_presets_are_laid_over_the_file_in_order(project):
    project.configure(defines={"a": 1, "b": 1}, presets={"one": {"defines": {"b": 2}, "levels": [V3]},
                                                         "two": {"defines": {"b": 3}}})
    text = "%a %b %selected_microarch_name"
    assert project.bld("eval", text, "--preset", "one").stdout == f"1 2 {V3}\n"
    assert project.bld("eval", text, "--preset", "one,two", "--levels", V2).stdout == f"1 3 {V2}\n"
    assert project.bld("eval", text, "--preset", "two", "--preset", "one").stdout == f"1 2 {V3}\n"
    assert "did you mean 'one'?" in project.bld("eval", text, "--preset", "oen", status=2).stderr


@pytest.mark.parametrize("keys, message", [
    ({"presets": {"a": {"flag": "-O3"}}}, "unknown key 'flag'"),
    ({"presets": PRESETS, "ci": {"matrix": {"compiler": ["icx"]}}}, "there is no preset 'icx'"),
    ({"presets": PRESETS, "ci": {"matrix": MATRIX, "exclude": [["gcc"], ["clang"]]}}, "leaves no combination"),
])
def test_a_mistake_in_them_has_its_place(project, keys, message):
    project.configure(**keys)
    assert re.search(f"build.yaml:1:.*{message}", project.bld("eval", "x", status=2).stderr)


def test_a_change_that_breaks_only_clang_with_cxx20_points_to_those_two(project):
    def add_program(extra=""):
        project.spec("p", files={"p.cpp": extra + "int main() {}"}, install="$CXX $CXXFLAGS p.cpp -o %i/p")

    needs("clang++")
    repository = Repository(project)
    project.configure(presets=PRESETS, ci={"matrix": MATRIX})
    add_program()
    repository.branch()
    add_program("#if defined __clang__ && __cplusplus > 201703L\n#error broken\n#endif\n")
    # The base decides, so this does not get the change out of its test.
    project.configure(presets={**PRESETS, "clang": PRESETS["gcc"]}, ci={"matrix": MATRIX, "exclude": [["clang"]]})
    report = repository.test(status=1)
    assert [(job["presets"], job["result"]) for job in report["jobs"]] == [
        (["gcc", "cxx17"], "passed"), (["gcc", "cxx20"], "passed"),
        (["clang", "cxx17"], "passed"), (["clang", "cxx20"], "failed")]
    assert re.findall(r"`(\w+)` Pass.*all failures are here", repository.summary) == ["clang", "cxx20"]
    assert "All failures are with `clang` and `cxx20`." in repository.summary


def test_combinations_share_what_has_the_same_hash(project):
    repository = Repository(project)
    presets = {name: {"defines": {"word": name}} for name in "abc"}
    project.configure(presets=presets, ci={"matrix": {"word": list("abc")}, "exclude": [["c"]]})
    project.spec("untouched")
    repository.branch()
    project.spec("common")
    project.spec("own", "Requires: common", install="echo %word >%i/word")
    project.spec("broken", build="false")
    jobs = repository.test(status=1)["jobs"]
    assert sorted((job["package"], *job["presets"]) for job in jobs if job["built"]) == [
        ("broken", "a"), ("common", "a"), ("own", "a"), ("own", "b")]
    assert [job["result"] for job in jobs if job["package"] == "broken"] == ["failed"] * 2
    assert "All failures are with" not in repository.summary


def test_the_summary_says_which_packages_really_change(project):
    repository = Repository(project)
    project.spec("low", install="echo %i >%i/file")
    project.spec("top", "Requires: low", install="echo $LOW_ROOT >%i/file")
    repository.branch()
    project.spec("low", install="true; echo %i >%i/file")
    repository.test()
    assert "The change has no effect on any installed file" in repository.summary
    assert re.search("Restamped: `top from .*\n- Not restamped: `low`", repository.summary)
    project.spec("low", install="echo %i new >%i/file")
    assert [package["files"] for package in repository.test()["packages"]] == ["changed", "same"]
    assert "It really changes `low`." in repository.summary


def test_a_pass_says_which_checks_the_change_has_weakened(project):
    repository = Repository(project)
    project.configure(levels=[V2, V3])
    project.spec("p", "## VECTORIZE", check="true")
    repository.branch()
    project.spec("p", "## MIXES_LEVELS")
    project.configure(levels=[V2, V3], packages={"p": {"dispatches": "lib/*"}})
    assert repository.test()["weakened"] == ["p: its %check is dropped", "p: ## DISPATCHES is added for lib/*",
                                             "p: ## MIXES_LEVELS is added", f"p: the level {V3} is dropped"]


def test_a_guarded_change_reaches_only_what_the_base_names(project):
    def handler(name):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(name + self.path)
                self.send_response(302 if "away" in self.path else 200)
                self.send_header("Location", f"{inner}/redirected")
                self.end_headers()
                self.wfile.write(b"text")

            def log_message(self, *arguments):
                pass
        return Handler

    asked, repository = [], Repository(project)
    with serving(handler("mirror")) as mirror, serving(handler("inner")) as inner:
        project.configure(mirrors={"https://good.invalid/": mirror + "/"})
        project.spec("old", f"Source0: {inner}/old.txt")
        repository.branch()
        project.configure(mirrors={"https://good.invalid/": mirror + "/", f"{mirror}/own/": inner + "/"})
        project.spec("old", f"Source0: {inner}/old.txt", install="touch %i/new")
        sources = {"honest": "https://good.invalid/honest.txt", "direct": f"{inner}/direct.txt",
                   "named": inner.replace("127.0.0.1", "localhost") + "/named.txt", "redirect": f"{mirror}/away.txt",
                   "git": f"git+{inner}/repository.git?obj=main/v1&output=/a.tgz", "own": f"{mirror}/own/a.txt"}
        for name, url in sources.items():
            project.spec(name, f"Source0: {url}")
        project.env = {key: value for key, value in project.env.items() if "proxy" not in key}
        failures = repository.test("--public-sources", status=1)["failures"]
    assert {failure["package"] for failure in failures} == set(sources) - {"honest", "own"}
    assert all("only from public addresses" in failure["message"] for failure in failures)
    assert sorted(asked) == ["inner/old.txt", "mirror/away.txt", "mirror/honest.txt", "mirror/own/a.txt"]
