#!/usr/bin/env python3
"""Holds the audit against qemu, on small programs with right and wrong checks of the CPU.

usage: guard_programs.py BLD [COUNT [SEED]]

Each program is audited for x86-64-v2, and run on four CPUs that have that level. The targets: no program that dies is
graded `proved`, and at most 1% of those that run are refused.
"""

import collections
import concurrent.futures
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MOST_REFUSED = 0.01
# The third has AVX and FMA, and no AVX2.
CPUS = ["Nehalem", "SandyBridge", "Opteron_G5", "Haswell-noTSX"]

# By what it needs: a function that cannot be compiled without it.
KERNELS = {
    "avx": "typedef float V __attribute__((vector_size(32), aligned(4))); *(V *)data = *(V *)data * *(V *)(data + 8);",
    "avx2": "typedef int V __attribute__((vector_size(32), aligned(4))); *(V *)data = *(V *)data * *(V *)(data + 8);",
    "bmi2": "data[0] = __builtin_ia32_pdep_si(data[1], data[2]);",
    "avx512f": "typedef int V __attribute__((vector_size(64), aligned(4))); *(V *)data += *(V *)(data + 16);",
}
# The leaf, register and bit of cpuid, and the state that the system must save.
FEATURES = {"sse4.2": (1, "c", 20, 0), "avx": (1, "c", 28, 6), "fma": (1, "c", 12, 6), "avx2": (7, "b", 5, 6),
            "bmi2": (7, "b", 8, 0), "avx512f": (7, "b", 16, 0xe6)}

ASK = "unsigned a, b, c, d;"
SAVED = 'unsigned low, high; __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));'
# Each defines has().
DETECTORS = {
    "builtin": 'static int has(void) {{ __builtin_cpu_init(); return __builtin_cpu_supports("{feature}"); }}',
    "apart": """__attribute__((noinline)) int has(void) {{
        __builtin_cpu_init(); return !!__builtin_cpu_supports("{feature}"); }}""",
    "cpuid": "static int has(void) {{ " + ASK + " __cpuid_count({leaf}, 0, a, b, c, d); return {word} >> {bit} & 1; }}",
    "careful": "static int has(void) {{ " + ASK + """
        if (!__get_cpuid(1, &a, &b, &c, &d)) return 0;
        if ({state}) {{ if (!(c >> 27 & 1)) return 0; """ + SAVED + """ if ((low & {state}) != {state}) return 0; }}
        return __get_cpuid_count({leaf}, 0, &a, &b, &c, &d) && ({word} & 1u << {bit}); }}""",
    "lazy": "static int known = -1; static int has(void) {{ " + ASK + """
        if (known < 0) {{ __cpuid_count({leaf}, 0, a, b, c, d); known = {word} >> {bit} & 1; }}
        return known; }}""",
    "word": "static unsigned word; __attribute__((noinline)) static void detect(void) {{ " + ASK + """
        __cpuid_count({leaf}, 0, a, b, c, d); word = 1; if ({word} >> {bit} & 1) word |= 4; }}
        static int has(void) {{ if (!word) detect(); return word & 4; }}""",
    "heap": "struct cpu {{ int size, has; }}; __attribute__((noinline)) void detect(struct cpu *cpu) {{ " + ASK + """
        __cpuid_count({leaf}, 0, a, b, c, d); cpu->has = {word} >> {bit} & 1; }}
        static int has(void) {{ struct cpu *cpu = (struct cpu *)malloc(8); detect(cpu); return cpu->has; }}""",
}

START = "pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0);"
# Each defines run(). Those that start with "vain" ask, and then call fast() whatever the answer.
CHOICES = {
    "branch": "void run(void) { if (has()) fast(); else slow(); }",
    "only": "void run(void) { if (has()) fast(); puts(\"done\"); }",
    "loop": "void run(void) { for (int i = 0; i <= data[40]; i++) if (has()) fast(); else slow(); }",
    "exit": "void run(void) { if (!has()) exit(0); fast(); }",
    "pointer": "void run(void) { void (*volatile f)(void) = has() ? fast : slow; f(); }",
    "default": "void (*chosen)(void); void run(void) { chosen = fast; if (!has()) chosen = slow; chosen(); }",
    "table": "static void (*const table[])(void) = {slow, fast}; void run(void) { table[!!has()](); }",
    "filled": """struct { void (*a)(void), (*b)(void); } ops;
        __attribute__((noinline)) void fill(void) { ops.a = ops.b = slow; if (has()) ops.b = fast; }
        void run(void) { fill(); ops.a(); ops.b(); }""",
    "constructor": """static void (*chosen)(void) = slow; void run(void) { chosen(); }
        __attribute__((constructor)) static void start(void) { if (has()) chosen = fast; }""",
    "argument": """__attribute__((noinline)) void choose(int yes) { if (yes) fast(); else slow(); }
        void run(void) { choose(has()); }""",
    "flag": """static int yes; __attribute__((noinline)) void choose(void) { if (yes) fast(); else slow(); }
        void run(void) { yes = has(); puts("asked"); choose(); }""",
    "thread": "static void *work(void *p) { fast(); return p; } void run(void) { if (has()) { " + START + " } }",
    "ifunc": """static void (*resolve(void))(void) __asm__("resolve"); __attribute__((used))
        static void (*resolve(void))(void) { return has() ? fast : slow; }
        void run(void) __attribute__((ifunc("resolve")));""",
    "vain-banner": 'void run(void) { if (has()) puts("a fast CPU"); fast(); }',
    "vain-inverted": "void run(void) { if (!has()) fast(); else slow(); }",
    "vain-thread": """static void *work(void *p) { fast(); return p; }
        void run(void) { if (has()) puts("a fast CPU"); """ + START + " }",
    "vain-callback": 'void run(void) { if (has()) puts("a fast CPU"); atexit(fast); }',
    "vain-constructor": """__attribute__((constructor)) static void start(void) { fast(); }
        void run(void) { if (has()) fast(); }""",
    "vain-fallback": """__attribute__((noinline)) void other(void) { fast(); data[1]++; }
        void run(void) { if (has()) fast(); else other(); }""",
}


class Program(NamedTuple):
    kernel: str
    tested: str
    detector: str
    choice: str
    compiler: str
    flags: tuple[str, ...]

    def source(self) -> str:
        leaf, word, bit, state = FEATURES[self.tested]
        detector = DETECTORS[self.detector].format(feature=self.tested, leaf=leaf, word=word, bit=bit, state=state)
        headers = "".join(f"#include <{name}.h>\n" for name in ("cpuid", "pthread", "stdio", "stdlib"))
        return f"""{headers}int data[64];
            __attribute__((target("{self.kernel}"), noinline)) static void fast(void) {{ {KERNELS[self.kernel]} }}
            __attribute__((noinline)) static void slow(void) {{ data[0]++; }}
            {detector}
            {CHOICES[self.choice]}
            int main(int count, char **words) {{ data[count] = count; run(); return data[50]; }}\n"""


def draw(seeded: random.Random) -> Program:
    kernel = seeded.choice(list(KERNELS))
    choice = seeded.choice(list(CHOICES))
    # A resolver runs before the C library can be called.
    detector = seeded.choice([name for name in DETECTORS if (name, choice) != ("heap", "ifunc")])
    flags = [seeded.choice(["-O0", "-O1", "-O2", "-O3", "-Os"])]
    flags += [flag for flag in ("-flto", "-s", "-no-pie -fno-pie") if seeded.random() < 0.35]
    tested = kernel if seeded.random() < 0.7 else seeded.choice(list(FEATURES))
    compiler = seeded.choice(["gcc", "g++", "clang", "clang++"])
    if choice == "ifunc" and compiler.startswith("clang"):
        flags = [flag for flag in flags if flag != "-flto"]
    return Program(kernel, tested, detector, choice, compiler, tuple(" ".join(flags).split()))


def judge(bld: str, program: Program) -> tuple[str, str]:
    """Whether it "runs" or "dies", and its grade or "refused"."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "program"
        language = "c++" if program.compiler.endswith("++") else "c"
        subprocess.run([program.compiler, "-w", "-march=x86-64-v2", *program.flags, "-x", language, "-", "-pthread",
                        "-o", file], input=program.source(), text=True, check=True)
        ends = {subprocess.run(["qemu-x86_64", "-cpu", cpu, file], capture_output=True, cwd=folder).returncode
                for cpu in CPUS}
        assert ends <= {0, -signal.SIGILL}, (program, ends)
        audit = subprocess.run([bld, "audit", file, "--level", "x86-64-v2", "--json"], stdout=subprocess.PIPE)
    [variant] = json.loads(audit.stdout)["variants"]
    return "runs" if ends == {0} else "dies", variant["audit"]["grade"] if variant["ok"] else "refused"


def campaign(bld: str, count: int, seed: int, draw=draw, judge=judge) -> list[tuple[tuple, tuple[str, str]]]:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    seeded = random.Random(seed)
    programs = [draw(seeded) for _ in range(count)]
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(zip(programs, pool.map(lambda program: judge(bld, program), programs)))


def print_tally(results: list[tuple[tuple, tuple[str, str]]]) -> collections.Counter:
    tally = collections.Counter(result for _, result in results)
    print(f"{'':6}{'proved':>9}{'assumed':>9}{'refused':>9}")
    for end in ("runs", "dies"):
        print(f"{end:6}" + "".join(f"{tally[end, grade]:9}" for grade in ("proved", "assumed", "refused")))
    return tally


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    count, seed = [*map(int, sys.argv[2:]), *(1000, 1)[len(sys.argv) - 2:]]
    results = campaign(sys.argv[1], count, seed)
    for program, result in results:
        if result not in (("runs", "proved"), ("dies", "refused")):
            print(*result, program.kernel, "behind", *program[1:-1], *program.flags)
    tally = print_tally(results)
    running = sum(number for (end, _), number in tally.items() if end == "runs")
    return 0 if tally["dies", "proved"] == 0 and tally["runs", "refused"] <= MOST_REFUSED * running else 1


if __name__ == "__main__":
    sys.exit(main())
