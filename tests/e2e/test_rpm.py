"""Macros and conditionals against rpm itself: written cases, and seeded generated ones.

Starting a program costs more than a case does, so cases that succeed go in batches. BLD_SEEDS=N tries more seeds.
"""

import os
import random
import subprocess

import pytest

from harness import Project, needs, output, scratch_folder

SEEDS = range(int(os.environ.get("BLD_SEEDS", 8)))
APART = "\n=====\n"

MACROS = r"""
%define aaa 1¶%aaa %{aaa}x %aaa-x %aaax %{aaax} %?aaa %?zzz| %{?aaa} %{?zzz}| %!?zzz| %{!?aaa}|
%{?aaa:yes}|%{?zzz:yes}|%{!?aaa:no}|%{!?zzz:no}|%{?!zzz:no}|%{!!?aaa:twice}|%{?aaa:}|%{?aaa:%{?zzz:a}b}
%define aaa 2¶%aaa¶%undefine aaa¶%aaa¶%undefine aaa¶%aaa¶%undefine aaa¶%aaa
%define lazy %late¶%global eager %late¶%define late now¶%lazy %eager¶%undefine late¶%lazy
%define grow a¶%global grow %grow b¶%global grow %{grow} c¶%grow
%define empty %{nil}¶[%{?empty:set}] [%empty] [0%{?empty}]
%% %%%% %%aaa %%{aaa} 100% % x %Y-%m-%d %20 %{} %- %.
%{!static:%{!shared:x %{pie:y}}} %{shared:%{?nil:z}}
%define multi a \¶  b \\n \\\¶ c¶[%multi]
%define braces {x¶y}¶[%braces]
%define open %{?nil:one¶two}¶[%open]
%define   spaced	 a  b   ¶[%spaced]
%{?zzz:%define hidden 1}%{!?zzz:%define shown 1}%{?hidden}%{?shown}
%{define inbraces 1}%inbraces %{global alsoin 2}%alsoin
%define fun(ab:) [%0|%#|%1|%2|%*|%**|%{-a}|%{-b}|%{-b*}|%{-a:A}|%{!-a:notA}|%{?3:three}]¶%fun x y¶%fun -a -b z x
%{fun} %{fun x}y %{fun:x y} %{fun -bz -- -a} %{fun %{quote:a b} c} %{fun %{quote:}} %{fun x -a}
%define count() %#¶%{count} %{?count} %?count
%define raw(-) [%*]¶%raw -x --long y
%define outer() %{inner %2}%{?local}¶%define inner() <%1%{?2}>%{define local 1}¶%{outer a b}
%define setter() %global kept %1¶%setter 5¶%kept
%{expand:%%define made %aaa}%{expand:%%{?made:yes}} %{expand:%%%%aaa}
%(echo a; echo; echo b; echo; echo)| %(exit 3)| %(case x in (x) echo y;; esac) %(echo %(echo in) '%%s')
%define lazyshell %(echo %word)¶%define word one¶%lazyshell¶%define word two¶%lazyshell
a %dnl gone¶b %{dnl gone} c
%[1+2*3] %[(1+2)*3] %[7/2] %[-7/2] %[2-3-4] %[--1] %[!0] %[!"a"] %[010] %[2147483647+1]
%[1&&2] %[0||3] %[1||0&&0] %["a"&&"b"] %[""||"c"] %[1<2==1] %["a"+"b"] %["a"<"b"] %[1?2:3] %[0?1:0?2:3]
%[0 && %{error:no}] %[1 ? "a" : "%{error:no}"] %[0%{?zzz}] %["%{?zzz}" == ""] %{expr:1 + %{?zzz}2}
%[v"1.10">v"1.9"] %[v"1.0~rc1"<v"1.0"] %[v"1.0^1">v"1.0"] %[v"1:1">v"2"] %[v"1-2">v"1-1"] %[v"1a"<v"1.1"]
%{basename:/a/b.c} %{dirname:/a/b.c} %{dirname:a} %{suffix:a.b.c} [%{suffix:a}] [%{shrink:  a ¶ b }]
%{url2path:https://h/a/b} %{u2p:/a} %{url2path:ftp://h} %{shescape:it's} %{macrobody:lazy} %{exists:/} %{exists:/no}
%{defined nil} %{defined zzz} %{undefined zzz} %{with zzz} %{without zzz}
%bcond_with off¶%bcond_without on¶%bcond expr %[%{with on} && 1]¶%{with off}%{with on}%{with expr}
%define _with_up 1¶%define _without_down 1¶%bcond_with up¶%bcond down 1¶%{with up}%{with down}
""".strip().replace("\n", APART).replace("¶", "\n")

REFUSED = r"""
%{open
%(open
%[1
%define
%define nobody
%define 1st x
%define expand x
%define self %self¶%self
%define fun(a) x¶%fun -b
%define fun(a:) x¶%fun -a
%{error:no}
%[1/0]
%[1+]
%[1 2]
%[word]
%["a"==1]
%["a"*"b"]
%[1?2]
%[1?2:"a"]
%[%zzz]
%["open]
%{macrobody:zzz}
%{basename}
""".strip().split("\n")

BODIES = r"""
%if 1¶a¶%else¶b¶%endif¶%if 0¶c¶%elif 0¶d¶%elif 1¶e¶%elif 1¶f¶%else¶g¶%endif
%if 0¶%if %{error:no}¶a¶%else¶b¶%endif¶%define hidden 1¶%endif¶[%{?hidden}]
%if 1¶a¶%elif %{error:no}¶b¶%endif
%if "%{?zzz:set}" != "set"¶a¶%endif¶%if "%{?zzz}"¶b¶%endif¶%if "x"¶c¶%endif¶%if 0%{!?zzz:1}¶d¶%endif
  %if 1¶a¶	%else¶b¶  %endif # why
%ifarch x86_64 aarch64¶a¶%endif¶%ifnarch x86_64¶b¶%elifarch ppc64le,x86_64¶c¶%endif
%ifos darwin¶a¶%elifos linux¶b¶%endif¶%ifnos darwin¶c¶%endif
configure \¶%if 0¶ --a \¶%else¶ --b \¶%endif¶ --c
%if 1 && \¶ 0¶a¶%else¶b¶%endif
%define block %if 0\¶a\¶%else\¶b\¶%endif¶%block
%{?nil:one¶two}¶%{?zzz:three¶four}¶five
# %define commented 1¶¶%commented
%define loop for x in a b; do \¶  echo \\$x \\\¶ more \¶done¶%loop
%{expand:%(printf '%%%%define gen %%s\n' 1)}¶%gen
""".strip().replace("\n", APART).replace("¶", "\n")


@pytest.fixture(scope="module")
def project():
    needs("rpm", "rpmspec")
    with scratch_folder() as folder:
        yield Project(folder)


def assert_same_value(project, text):
    expected = output(["rpm", "--eval", text], env=project.env).split(APART)
    got = project.bld("eval", text).stdout.split(APART)
    assert len(got) == len(expected) == text.count(APART) + 1
    for case, ours, theirs in zip(text.split(APART), got, expected):
        assert ours == theirs, case


def written_lines(text):
    """rpmspec leaves a blank line for each one that it takes out."""
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def assert_same_script(project, body):
    tags = "Name: pkg\nVersion: 1\nRelease: 1\nSummary: s\nLicense: l\n%description\nd\n"
    spec = project.write("specs/pkg.spec", f"### RPM external pkg 1\n{tags}%prep\n%build\n: start\n{body}\n")
    expected = output(["rpmspec", "-P", spec], env=project.env).split(": start\n")[1]
    got = project.json("expand", "pkg")["sections"]["build"].split(": start\n")[1]
    assert written_lines(got) == written_lines(expected)


class Writer:
    """Valid text at random. A macro's body names only earlier macros, so that none is endless."""

    NAMES = ["aaa", "bbb", "fun", "ccc", "gun", "ddd"]

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def version(self):
        parts = self.random.choices(["1", "2", "10", "01", "a", "rc", ".", ".", "~", "^", "_"], k=3)
        return f'v"{self.pick("", "", "1:")}1{"".join(parts)}{self.pick("", "", "-1", "-2")}"'

    def string(self, depth):
        if depth == 0:
            return self.pick('""', '"a"', '"b c"', '"10"', '"%{?aaa:set}"')
        left, right = self.string(depth - 1), self.string(depth - 1)
        return self.pick(left, f"({left} {self.pick('+', '&&', '||')} {right})",
                         lambda: f"({self.number(depth - 1)} ? {left} : {right})")

    def number(self, depth):
        if depth == 0:
            return self.pick("0", "1", "2", "17", "0%{?aaa:1}", "0%{!?bbb:3}")
        left, right = self.number(depth - 1), self.number(depth - 1)
        order = self.pick("==", "!=", "<", "<=", ">", ">=")
        return self.pick(f"!{left}", f"-{left}", f"({left})", f"{left} / 3", f"{left} {order} {right}",
                         f"{left}{self.pick('+', '-', '*')}{right}", f"{left} {self.pick('&&', '||')} {right}",
                         f"({left} ? {right} : 5)", lambda: f"({self.version()} {order} {self.version()})",
                         lambda: f"({self.string(depth - 1)} {order} {self.string(depth - 1)})")

    def text(self, names, depth):
        return "".join(self.piece(names, depth) for _ in range(self.random.randint(1, 3)))

    def piece(self, names, depth):
        if depth == 0 or not names:
            return self.pick("w", " ", "7", "/a.b", "%%.", "$x", "'", ":", "%{zzz}", "%1 ", "%{?2}", "%*", "%#",
                             "%{nil}")
        name, inner = self.random.choice(names), self.text(names, depth - 1)
        return self.pick(
            inner, f"%{name}.", f"%{{{name}}}", f"%{{?{name}}}", f"%?{name}.", f"%{{?{name}:{inner}}}",
            f"%{{!?{name}:{inner}}}", f"%{{{name} {inner}}}", f"%{{{name}:{inner}}}",
            # Guarded, or its options could reach another call: rpm lets one that is given twice outlive its call.
            f"%{{?{name}:%{{{name} -y w{inner} -x}}}}",
            f"%{{-y:{inner}}}", "%{-y*}", f"%{{expand:%%{{{name}}}}}", f"%{{expand:{inner}}}",
            f"%{{{self.pick('shrink', 'basename', 'dirname', 'suffix')}:{inner}}}", f"%{{defined {name}}}")

    def statement(self):
        rank = self.random.randrange(len(self.NAMES))
        name = self.NAMES[rank]
        head = name + ("(xy:)" if name.endswith("un") else "")
        body = "w" + self.text(self.NAMES[:rank], 2) + self.pick("", "", "", " \\\n more", " \\\\n")
        return self.pick(f"%define {head} {body}", f"%define {head} {body}", f"%global {head} w{self.text([], 0)}",
                         f"%undefine {name}", f"%{{!?{name}:%define {head} w}}", f"w %{name} w -x",
                         *[lambda: "w" + self.text(self.NAMES, 2)] * 4)

    def block(self, depth):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            if depth == 0 or self.pick(True, False):
                lines.append(self.statement())
                continue
            lines.append(self.pick(*[f"%if {self.number(2)}"] * 3, f"%if {self.string(1)}", " %ifnarch aarch64"))
            for keyword in self.pick([], ["%else"], [f"%elif {self.number(1)}", "%else"]):
                lines += [self.block(depth - 1), keyword]
            lines += [self.block(depth - 1), "%endif"]
        return "\n".join(lines)


def test_written_macros(project):
    assert_same_value(project, MACROS.replace(APART, "\n." + APART))


@pytest.mark.parametrize("text", REFUSED)
def test_what_rpm_refuses(project, text):
    text = text.replace("¶", "\n")
    assert "error" in subprocess.run(["rpm", "--eval", text], capture_output=True, text=True).stderr
    assert project.bld("eval", text, status=2).stderr.startswith("<text>:")


def test_written_conditionals(project):
    assert_same_script(project, BODIES)


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_macros(project, seed):
    writer = Writer(seed)
    assert_same_value(project, APART.join(writer.statement() + "\n." for _ in range(300)))


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_expressions(project, seed):
    writer = Writer(seed)
    cases = [f"%[{writer.number(3)}] %[{writer.string(2)}] %{{expr:{writer.number(2)}}}" for _ in range(200)]
    assert_same_value(project, "%define aaa 1\n" + APART.join(cases))


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_conditionals(project, seed):
    writer = Writer(seed)
    assert_same_script(project, "\n".join(writer.block(3) for _ in range(40)))


def test_the_pipelines_that_bld_answers_itself(project):
    rng = random.Random(1)
    texts = ["a-b-c", "plain", "-n x-y", "a--b-", "'a  b.c' d", '"" a-b', "1.2.3-4", "''"]
    fields = ["1", "2", "9", "2-", "2-10", "1-2", "-2", "1,3", "3-2", "0"]
    forms = ["cut -f{} -d{}", "cut -f {} -d {}", "cut -s -f{} -d{}", "cut -f{}"]

    def stage():
        return " | " + rng.choice(forms).format(rng.choice(fields), rng.choice(["-", "-", ".", "' '", "ab"]))
    cases = [f"%(echo {rng.choice(texts)}{''.join(stage() for _ in range(rng.randint(0, 2)))})" for _ in range(150)]
    assert_same_value(project, APART.join(f"<{case}>" for case in cases))
