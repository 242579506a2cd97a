"""Writes small stacks at random, whose program must print the same number at every level.

Each package offers a record type and a function that reads it, and passes such records to the packages below it. The
record's width may follow the level, in one of the ways of WIDTHS. Every exchange that works adds 1 to the number.
"""

import random
from dataclasses import dataclass, field

from harness import V2, V3

NO_V3 = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-AVX512F"}
WIDTHS = {
    "fixed": "#define @_WIDTH 4\n",
    "conditional": "#if defined(__AVX__)\n#define @_WIDTH 8\n#else\n#define @_WIDTH 4\n#endif\n",
    "alignment": "enum { @_WIDTH = __BIGGEST_ALIGNMENT__ / 4 };\n",
    "generated": '#include "@_config.h"\n',
    "option": "",
    "vector": "#define @_WIDTH 4\n",
}
SET_WIDTH = f'case $BLD_BUILD_LEVEL in {V2}) width=4;; *) width=8;; esac\n'
GUARD = '#pragma once\n#ifdef __cplusplus\nextern "C" {\n#endif\n%s\n#ifdef __cplusplus\n}\n#endif\n'
# Whoever has it gets weak symbols with the same names, and the loader takes one copy of each.
TEMPLATE = """
template <class T> struct pool {
  T pad[POOL_WIDTH];
  int id;
  __attribute__((noinline)) int get() const { return id; }
};
"""
COMPILE = {"c": "gcc $CFLAGS -Wno-psabi", "cc": "g++ $CXXFLAGS -Wno-psabi", "F90": "gfortran $FFLAGS"}


@dataclass
class Part:
    name: str
    kind: str  # library, program, plugin or headers
    language: str = "c"
    vectorized: bool = False
    width: str = "fixed"
    home: str = "own"  # where its record is defined: in its own header, in another package's, or privately
    pool: str = ""  # where its copy of the template comes from: "copy", "package" or nowhere
    below: list = field(default_factory=list)
    requires: list = field(default_factory=list)

    def takes_record_of(self, other):
        return other.home != "private" and (self.language == "F90") == (other.language == "F90")


def record_header(part):
    text = WIDTHS[part.width] + "struct @_record { float pad[@_WIDTH]; int id; };\n"
    if part.width == "vector":
        text += "typedef double @_vector __attribute__((vector_size(32)));\ndouble @_sum(@_vector);\n"
    return GUARD % text.replace("@", part.name)


def width_script(part, installs):
    """Sets the width by the level of the package that runs it."""
    name = part.name
    if part.width == "generated":
        return f'{SET_WIDTH}echo "#define {name}_WIDTH $width" > {name}_config.h\n'
    if part.width != "option":
        return ""
    pc = f'printf "Name: n\\nDescription: d\\nVersion: 1\\nCflags: -D{name}_WIDTH=$width\\n" > {name}.pc\n'
    return f"{SET_WIDTH}own=-D{name}_WIDTH=$width\n{pc if installs else ''}"


def c_exchange(user, other, function=None):
    """An expression that is 1 if a record, and a vector if there is one, reach the other side whole."""
    name = other.name
    if not user.takes_record_of(other):
        return "1"
    get = function or f"{name}_get"
    vector = f" && {name}_sum(({name}_vector){{1, 2, 3, 4}}) == 10" if other.width == "vector" and not function else ""
    return f"({{ static struct {name}_record all[3]; all[0].id = 42; {get}(all) == 42{vector}; }})"


def c_source(part, plugin, host):
    name = part.name
    used = [other for other in [part, *part.below, host] if other and other.language != "F90"]
    text = "#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    for other in used:
        if other is part or part.takes_record_of(other):
            text += f'#include "{other.name}_record.h"\n'
    text += GUARD.replace("#pragma once\n", "") % "".join(
        "int @_run(void);\nstruct @_record;\nint @_get(struct @_record *);\n".replace("@", other.name)
        for other in [part, *part.below])
    terms = [f"({{ static struct {name}_record own; own.id = 1; {name}_get(&own); }})"]
    if part.pool:
        text += '#include "pool.h"\n'
        terms[0] += " * ({ static pool<float> all[3]; all[0].id = 1; all[0].get(); })"
    terms += [f"{c_exchange(part, other)} + {other.name}_run()" for other in part.below]
    text += f"__attribute__((noinline)) int {name}_get(struct {name}_record *record) {{ return record->id; }}\n"
    if part.width == "vector":
        text += f"double {name}_sum({name}_vector v) {{ return v[0] + v[1] + v[2] + v[3]; }}\n"
    if host:
        linkage = 'extern "C" ' if part.language == "cc" else ""
        body = f"((struct {host.name}_record *)record)->id" if part.takes_record_of(host) else "42"
        text += f"{linkage}int serve(void *record) {{ return {body}; }}\n"
    if plugin:
        entry = "serve" if plugin.home == "host" else f"{plugin.name}_get"
        text += f"""static int use_plugin(void) {{
          void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
          if (!plugin) return -100;
          int (*get)(void *) = (int (*)(void *))dlsym(plugin, "{entry}");
          return {c_exchange(part, part if plugin.home == 'host' else plugin, 'get')}
                 + ((int (*)(void))dlsym(plugin, "{plugin.name}_run"))();
        }}\n"""
        terms.append("use_plugin()")
        if plugin.home != "host" and part.takes_record_of(plugin):
            text = f'#include "{plugin.name}_record.h"\n' + text
    text += f"int {name}_run(void) {{ return {' + '.join(terms)}; }}\n"
    return text + (f'int main(void) {{ printf("%d", {name}_run()); }}\n' if part.kind == "program" else "")


def fortran_source(part):
    name = part.name
    sharing = [other for other in part.below if part.takes_record_of(other)]
    head = {"fixed": f"#define {name}_WIDTH 4", "generated": f'#include "{name}_config.h"', "option": ""}[part.width]
    text = f"""{head}
module {name}_module
  type {name}_record
    real :: pad({name}_WIDTH)
    integer :: id
  end type
contains
  integer function {name}_get(record)
    type({name}_record) :: record
    {name}_get = record%id
  end function
end module
function {name}_run() bind(c) result(total)
"""
    text += "".join(f"  use {other.name}_module\n" for other in sharing) + "  integer :: total\n"
    text += "".join(f"  type({other.name}_record), save :: of_{other.name}(3)\n" for other in sharing)
    for other in part.below:
        text += f"  interface\n    integer function {other.name}_run() bind(c)\n    end function\n  end interface\n"
    text += f"  total = {1 + len(part.below) - len(sharing)}\n"
    for other in sharing:
        text += f"  of_{other.name}(1)%id = 42\n  if ({other.name}_get(of_{other.name}(1)) == 42) total = total + 1\n"
    text += "".join(f"  total = total + {other.name}_run()\n" for other in part.below) + "end function\n"
    if part.kind == "program":
        text += f"interface\n  integer function {name}_run() bind(c)\n  end function\nend interface\n"
        text += f"write (*, '(i0)') {name}_run()\nend\n"
    return text


def write_spec(project, part, files, build, install, lines=""):
    head = "## VECTORIZE\n" * part.vectorized + "".join(f"Requires: {name}\n" for name in part.requires) + lines
    shipped = "for file in *.pc; do [ ! -f $file ] || install -Dm644 -t %i/lib/pkgconfig $file; done\n"
    project.spec(part.name, "%define keep_pkgconfig 1\n" + head, files, build=build, install=shipped + install)


def add_package(project, rng, part, pool_text, plugin=None, host=None):
    name = part.name
    is_fortran = part.language == "F90"
    files = {f"main.{part.language}": fortran_source(part) if is_fortran else c_source(part, plugin, host)}
    part.requires += [other.name for other in [*part.below, host] if other]
    part.requires += ["pools"] * (part.pool == "package")
    if part.pool == "copy":
        files["pool.h"] = pool_text
    headers = f"install -Dm644 -t %i/include {'*.mod' if is_fortran else name + '_*.h'}\n"
    script = ""
    if part.home == "package":
        types = Part(f"{name}-types", "headers", vectorized=rng.random() < 0.5)
        write_spec(project, types, {f"{name}_record.h": record_header(part)}, width_script(part, True), headers)
        part.requires.append(types.name)
    else:
        script = width_script(part, part.home == "own")
        if not is_fortran:
            files[f"{name}_record.h"] = record_header(part)
    script += """
        for file in ${PKG_CONFIG_PATH//:/\\/*.pc }/*.pc; do [ ! -f $file ] || own+=" $(pkg-config --cflags $file)"; done
    """
    links = " ".join(f"-l{other.name}" for other in part.below)
    output, place = {"library": (f"-shared -Wl,-soname,lib{name}.so -o lib{name}.so", f"lib lib{name}.so"),
                     "plugin": ("-shared -o plugin.so", "plugins plugin.so"),
                     "program": (f"{rng.choice(['', '-rdynamic'])} -o app", "bin app")}[part.kind]
    build = f"{script}\n{COMPILE[part.language]} $own -fPIC main.{part.language} {links} {output}"
    write_spec(project, part, files, build, f"install -Dt %i/{place}\n" + headers * (part.home == "own"),
               "## INITENV SET PLUGIN %{i}/plugins/plugin.so\n" * (part.kind == "plugin"))


def expected(part):
    return 1 + sum(1 + expected(other) for other in part.below)


def write_stack(project, seed):
    """Returns the package to build, the number that `app` prints, and whether anything follows the level."""
    rng = random.Random(seed)
    follows = rng.random() < 0.7

    def make(name, kind, candidates):
        language = rng.choice(["c", "cc", "cc"] + ["F90"] * (kind == "library" or (kind == "program" and not place)))
        ways = ["generated", "option"] if language == "F90" else list(WIDTHS)[1:]
        return Part(name, kind, language, rng.random() < 0.65,
                    rng.choice(ways) if follows and rng.random() < 0.5 else "fixed",
                    rng.choice(["own", "private"] + ["package"] * (language != "F90")),
                    rng.choice(["", "copy", "package"]) if language == "cc" else "",
                    rng.sample(candidates, rng.randint(min(1, len(candidates)) * (kind == "program"),
                                                       min(2, len(candidates)))))

    place = rng.choice(["", "", "below", "above"])
    pool_width = rng.choice(["fixed", "conditional"]) if follows else "fixed"
    pool_text = WIDTHS[pool_width].replace("@", "POOL") + TEMPLATE
    write_spec(project, Part("pools", "headers"), {"pool.h": pool_text}, "", "install -Dm644 -t %i/include pool.h")
    libraries = []
    for number in range(rng.randint(0 if place else 1, 3)):
        libraries.append(make(f"l{number}", "library", libraries[:]))
        add_package(project, rng, libraries[-1], pool_text)
    app = make("app", "program", libraries)
    plugin = make("extra", "plugin", libraries) if place else None
    if place == "below":
        add_package(project, rng, plugin, pool_text)
        app.requires.append(plugin.name)
    if place == "above":
        plugin.home = "host"
    add_package(project, rng, app, pool_text, plugin)
    if place == "above":
        add_package(project, rng, plugin, pool_text, host=app)
    parts = [part for part in [*libraries, app, plugin] if part]
    follows = any(part.width != "fixed" or (part.pool and pool_width != "fixed") for part in parts)
    return plugin.name if place == "above" else "app", expected(app) + (1 + expected(plugin) if plugin else 0), follows


def try_stack(project, seed, mixes=False):
    """Returns whether the answers are right on both machines, whether anything follows, and the rules at v3."""
    project.configure(levels=[V2, V3])
    target, number, follows = write_stack(project, seed)
    for spec in project.folder.glob("specs/*.spec") if mixes else []:
        spec.write_text(spec.read_text().replace("%define keep", "## MIXES_LEVELS\n%define keep"))
    built = project.build(target)
    answers = []
    for machine in NO_V3, {}:
        process = project.start("run", target, "--", "app", env=machine)
        answers.append(process.communicate()[0].strip())
    assert answers[0] == str(number), f"seed {seed} is wrong at the baseline: {answers[0]} for {number}"
    mixings = [project.manifest(name)["variants"][1]["mixing"] for name, level in built if level == V3]
    rules = ["on request" if one.get("on_request") else one["rule"] for one in mixings]
    return answers[1] == answers[0], follows, rules
