"""Runs docs/publishing.md."""

import re

from harness import BLD, CHECKOUT, needs, output
from logins import each_tool, module_function


@each_tool
def test_every_command_works_and_prints_what_the_page_shows(project, tool):
    needs("clang")
    (project.folder / "build.yaml").unlink()
    script = f'{module_function(tool)}bld() {{ (exec -a bld "{BLD}" "$@"); }}\n'
    shown = ""
    for kind, text in re.findall(r"^```(\w+)\n(.*?)^```", (CHECKOUT / "docs/publishing.md").read_text(), re.M | re.S):
        if kind == "sh":
            script += f"{{\n{text}}} >&2\n"
            continue
        for line in text.splitlines(True):
            script += line[2:] if line.startswith("$ ") else ""
            shown += "" if line.startswith("$ ") else line
    printed = output(["bash", "-ec", script], cwd=project.folder, env={**project.env, "LMOD_IGNORE_CACHE": "1"})
    pattern = re.sub(r"(?m)^\\\.\\\.\\\.\\\n", r"(?:.*\\n)*?", re.escape(shown)).replace(re.escape("..."), ".*")
    assert shown.count("release") > 3 and re.fullmatch(pattern, printed), printed
