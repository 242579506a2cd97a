"""The command line's own promises."""

import re
import shutil

import pytest

from harness import BLD, CHECKOUT, V2, V3, output


def test_every_command_has_help_with_an_example(project):
    commands = re.findall(r"^  ([a-z]+)  ", project.bld("--help").stdout, re.M)
    assert {"build", "plan", "prefix", "list", "log", "shell", "env", "run", "cpu", "fetch", "expand", "eval",
            "doctor"} <= set(commands)
    for command in commands:
        assert re.search(rf"Example:\n.*bld {command}", project.bld(command, "--help").stdout)


def test_the_help_groups_the_commands_by_task(project):
    text = project.bld("--help").stdout
    sections = re.findall(r"^(.*):\n((?:  .*\n)+)", text, re.M)
    tasks = {task: re.findall(r"^  (\w+)", body, re.M) for task, body in sections}
    assert tasks["Build"][0] == "build" and "lint" in tasks["Write specs"] and "export" in tasks["Publish"]
    assert "Subcommands" not in tasks and "slurm-job" not in text


def test_each_command_is_listed_and_reads_only_the_arguments_that_it_declares():
    """The compiler cannot see a slip in these names."""
    texts = {file.name: file.read_text() for file in (CHECKOUT / "src/cli").glob("*.cpp")}
    tasks = re.search(r"kTasks\{\{(.*?)\}\};", texts["command.cpp"], re.S)[1]
    for file, text in texts.items():
        for name in re.findall(r'Registered \w+\(\s*"(.*?)"', text):
            assert re.search(f'[",]{name}[",]', tasks), name
        shared = texts["command.cpp"] + (texts["compare.cpp"] if "with_gate_options" in text else "")
        declared = re.findall(r'arg::\w+\(\s*"(?:-\w,)?(.*?)"', text + shared)
        # These two are read for the commands that declare them.
        declared += {"command.cpp": ["--level"], "slurm_job.cpp": ["--executor"]}.get(file, [])
        read = re.findall(r'\b(?:text|list|has|number)\("(?!-\w,)(.*?)"', text.replace("level()", 'text("--level")'))
        assert set(read) <= set(declared), file


@pytest.mark.parametrize("arguments, message", [
    (["biuld", "x"], "did you mean 'build'?"), (["build"], "bld build --help"), (["build", "pgk"], "pkg"),
    (["build", "pkg", "--levels", "v9"], "unknown CPU level"), (["run", "pkg"], "after '--'"),
    (["build", "pkg", "-j0"], "--jobs"), (["--nonsense"], "--nonsense"), ([], "Usage")])
def test_bad_usage_gives_2_and_says_why(project, arguments, message):
    project.spec("pkg")
    result = project.bld(*arguments, status=2)
    assert message in result.stderr and result.stdout == ""


def test_an_error_in_a_body_gives_2_with_its_line(project):
    project.write("specs/pkg.spec", "### RPM external pkg 1.0\n%prep\n%build\n%{error:no good}\n%install\n")
    assert "pkg.spec:4" in project.bld("build", "pkg", status=2).stderr


def test_plan_json_has_the_public_fields_and_writes_no_root(project):
    project.spec("low", "## VECTORIZE")
    project.spec("pkg", "Requires: low\nSource0: file:///absent/pkg.tar.gz")
    plan = project.json("--levels", f"{V3},{V2}", "plan", "pkg")
    assert plan == project.json("plan", "--levels", f"{V2},{V3}", "pkg")
    assert plan["format"] == 1 and not project.root.exists()
    gcc, low, pkg = plan["packages"]
    assert (gcc["name"], gcc["action"]) == ("gcc", "system")
    assert [(v["level"], v["action"]) for v in low["variants"]] == [(V2, "build"), (V3, "build")]
    assert pkg.items() >= {"name": "pkg", "group": "external", "version": "1.0", "requires": ["low"], "patches": [],
                           "build_requires": [], "sources": ["file:///absent/pkg.tar.gz"], "action": "build",
                           "prefix": f"{project.root}/{plan['arch']}/external/pkg/1.0-{pkg['hash']}"}.items()


def test_expand_shows_a_variants_scripts(project):
    project.spec("pkg", "## VECTORIZE", build="echo %{selected_microarch} %i")
    text = project.bld("expand", "pkg", "--levels", f"{V2},{V3}", "--level", "v3").stdout
    assert re.search(rf"%build\necho -march={V3} {project.root}/\S+/variants/{V3}\n", text)


def test_doctor_passes_here(project):
    report = project.json("doctor")
    assert report["ok"] and {"sandbox", "compiler", "root"} <= {check["name"] for check in report["checks"]}


def test_an_installed_bld_finds_its_parts_and_the_starter_specs(project):
    output(["cmake", "--install", BLD.parent, "--prefix", project.folder / "usr"])
    project.program = project.folder / "usr/bin/bld"
    (project.folder / "build.yaml").unlink()
    assert project.json("plan", "ucx")["packages"][-1]["name"] == "ucx"
    project.spec("pkg", "## VECTORIZE", install="touch %i/file")
    project.build("pkg", "--specs", "specs")
    shutil.rmtree(project.folder / "specs")
    assert project.json("list")["packages"][0]["prefix"].startswith(f"{project.folder}/home/.local/share/bld/")


def rows_of_the_map():
    """Each folder of src, with its row and the files to start at."""
    rows, number = {}, 0
    for row, folders, files in re.findall(r"^\|([ \d]*)\| (`.*?) \|.*\| (`.*) \|$",
                                          (CHECKOUT / "docs/dev/code.md").read_text(), re.M):
        number = int(row) if row.strip() else number
        rows.update({folder: (number, re.findall("`(.*?)`", files)) for folder in re.findall(r"[\w/]+", folders)})
    return rows


def sources():
    files = {file: str(file.parent.relative_to(CHECKOUT / "src")) for file in (CHECKOUT / "src").rglob("*.[ch]pp")}
    assert files
    return files


def test_each_folder_includes_only_the_rows_above_its_own():
    rows = rows_of_the_map()
    # These are static, and start with each compiler call or program.
    small = {"programs/shim": {"base", "os", "isa", "trace"}, "programs/launcher": {"base", "isa"},
             "programs/meter": {"base"}, "programs/emulator": {"trace"}, "programs/emulator/trap": set(),
             "programs/slots": set()}
    for file, folder in sources().items():
        allowed = small.get(folder, {other for other in rows if rows[other][0] < rows[folder][0]})
        assert set(re.findall(r'^#include "([\w/]+)/', file.read_text(), re.M)) <= allowed | {folder}, file


def test_the_map_of_the_code_names_each_folder_and_files_that_exist():
    rows = rows_of_the_map()
    assert set(rows) == set(sources().values())
    assert [file for folder, (_, files) in rows.items() for file in files
            if not (CHECKOUT / "src" / folder / file).exists()] == []


def test_only_three_folders_name_slurm():
    assert {folder for file, folder in sources().items() if "slurm" in file.read_text().lower()} == {
        "cli", "config", "exec"}
