"""Runs the generators of a spec folder, and prints their packages as JSON.

Arguments: the spec folder, the architecture, a folder for temporary files, and the vectorization targets.
A package is {"generator": FOLDER, "lines": [...]}, where a line that starts with "cmd:" is a shell command.
"""

import importlib.util
import json
import os
import sys
from types import SimpleNamespace


def run_generator(path: str, table: dict[str, object], factory: SimpleNamespace) -> None:
    folder = os.path.dirname(path)
    sys.path.insert(0, folder)
    spec = importlib.util.spec_from_file_location("cmsdist_packages", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    try:
        module.packages(table, factory)
    except TypeError as error:
        # Older generators take the table alone. An error from inside one has a longer traceback.
        if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
            raise
        module.packages(table)
    # Two generators may each have a module of the same name.
    for name, loaded in list(sys.modules.items()):
        if (getattr(loaded, "__file__", None) or "").startswith(folder + os.sep):
            del sys.modules[name]
    sys.path.remove(folder)


def as_lines(name: str, value: object) -> list[str]:
    if isinstance(value, str):
        return ["cmd:" + value]
    if isinstance(value, (list, tuple)) and all(isinstance(line, str) for line in value):
        return list(value)
    sys.exit(f"the entry for {name} is neither a command nor a list of lines")


def main() -> None:
    specs, arch, temporary, *targets = sys.argv[1:]
    options = SimpleNamespace(
        architecture=arch,
        cmsdist=specs,
        vectorization=targets,
        workDir=os.path.dirname(temporary),
        tempDirPrefix=os.path.basename(temporary),
        PGOGenerate=False,
        PGOUse=False,
    )
    # What a generator or its children print must not mix with the result.
    result = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    table: dict[str, object] = {}
    makers: dict[str, str] = {}
    for folder in sorted(os.listdir(specs)):
        path = os.path.join(specs, folder, "cmsdist_packages.py")
        if os.path.isfile(path):
            run_generator(path, table, SimpleNamespace(options=options))
            makers = {name: makers.get(name, folder) for name in table}
    with result:
        json.dump({name: {"generator": makers[name], "lines": as_lines(name, table[name])} for name in table}, result)


if __name__ == "__main__":
    main()
