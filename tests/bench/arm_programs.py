#!/usr/bin/env python3
"""Holds the audit against qemu on Arm, with small programs that use an extension, rightly guarded or not.

usage: arm_programs.py BLD [COUNT [SEED]]

Each program is audited for one level, and run on that level's oldest CPU. The target: none that dies is `proved`.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import guard_programs

# Each level's -march and CPU.
LEVELS = {"armv8-a": ("armv8-a", "cortex-a72"), "neoverse-n1": ("armv8.2-a+fp16+rcpc+dotprod", "neoverse-n1"),
          "a64fx": ("armv8.2-a+fp16+sve", "a64fx")}
DATA = "int data[256], count = 200; signed char bytes[256]; _Float16 halves[256]; double real = 3;"


class Kernel(NamedTuple):
    march: str
    asks: str  # whether the CPU has it
    body: str


def hwcap(name: str) -> str:
    return f"(getauxval(AT_{name.split('_')[0]}) & {name})"


KERNELS = {
    "plain": Kernel("armv8-a", "1", "for (int i = 0; i < count; i++) data[i] += bytes[i];"),
    "outline": Kernel("armv8-a", "1", "__atomic_add_fetch(data, 1, __ATOMIC_SEQ_CST);"),
    "lse": Kernel("armv8.1-a", hwcap("HWCAP_ATOMICS"), "__atomic_add_fetch(data, 1, __ATOMIC_SEQ_CST);"),
    "sve": Kernel("armv8.2-a+sve", hwcap("HWCAP_SVE"), "for (int i = 0, n = count; i < n; i++) data[i] *= 3;"),
    "dotprod": Kernel("armv8.2-a+dotprod", hwcap("HWCAP_ASIMDDP"),
                      "int s = 0; for (int i = 0; i < 256; i++) s += bytes[i] * bytes[i]; data[0] = s;"),
    "fp16": Kernel("armv8.2-a+fp16", hwcap("HWCAP_FPHP"), "halves[0] = halves[1] * halves[2];"),
    "cntd": Kernel("armv8.2-a+sve", hwcap("HWCAP_SVE"), 'long n; __asm__ volatile("cntd %0" : "=r"(n)); data[0] = n;'),
    "rcpc": Kernel("armv8.3-a", hwcap("HWCAP_LRCPC"), '__asm__ volatile("ldapr w1, [%0]" : : "r"(data) : "x1");'),
    "jscvt": Kernel("armv8.3-a", hwcap("HWCAP_JSCVT"), "data[0] = __builtin_aarch64_jcvtzs(real);"),
    "i8mm": Kernel("armv8.6-a", hwcap("HWCAP2_I8MM"), '__asm__ volatile("smmla v0.4s, v1.16b, v2.16b" : : : "v0");'),
    "sve2": Kernel("armv9-a", hwcap("HWCAP2_SVE2"), '__asm__ volatile("eor3 z0.d, z0.d, z1.d, z2.d" : : : "v0");'),
    # Its bytes are marked as data, as in code that was written for an older assembler.
    "word": Kernel("armv8-a", hwcap("HWCAP_SVE"), '__asm__ volatile(".word 0x04e0e3e1" : : : "x1");'),
}
CHOICES = {
    "always": "void run(void) { fast(); }",
    "branch": "void run(void) { if (ASKS) fast(); }",
    "pointer": "void run(void) { void (*volatile f)(void) = ASKS ? fast : slow; f(); }",
    "inverted": "void run(void) { if (!ASKS) fast(); }",
    "wrong": "void run(void) { if (getauxval(AT_HWCAP) & HWCAP_ASIMD) fast(); }",
    "callback": "void run(void) { atexit(fast); }",
    "constructor": "__attribute__((constructor)) static void start(void) { fast(); } void run(void) {}",
}


class Program(NamedTuple):
    level: str
    kernel: str
    choice: str
    flags: tuple[str, ...]


def draw(seeded: random.Random) -> Program:
    flags = [seeded.choice(["-O0", "-O2", "-Os"])]
    flags += [flag for flag in ("-s", "-no-pie", "-mbranch-protection=standard") if seeded.random() < 0.35]
    return Program(*(seeded.choice(list(table)) for table in (LEVELS, KERNELS, CHOICES)), tuple(flags))


def judge(bld: str, program: Program) -> tuple[str, str]:
    """Whether it "runs" or "dies", and its grade or "refused"."""
    march, cpu = LEVELS[program.level]
    kernel = KERNELS[program.kernel]
    main = f"""#include <stdlib.h>\n#include <sys/auxv.h>\n#include <asm/hwcap.h>
        void fast(void); static void slow(void) {{}}
        {CHOICES[program.choice].replace("ASKS", kernel.asks)}
        int main(void) {{ run(); }}\n"""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "program"
        fast = f"{DATA} void fast(void) {{ {kernel.body} }}"
        for source, options in ((fast, ["-O3", f"-march={kernel.march}", "-c"]),
                                (main, [*program.flags, f"-march={march}", "./-.o", "-o", file])):
            subprocess.run(["aarch64-linux-gnu-gcc", "-w", *options, "-xc", "-"], input=source, text=True, cwd=folder,
                           check=True)
        end = subprocess.run(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu, file], capture_output=True,
                             cwd=folder).returncode
        assert end in (0, -signal.SIGILL), (program, end)
        audit = subprocess.run([bld, "audit", file, "--level", program.level, "--json"], stdout=subprocess.PIPE)
    [variant] = json.loads(audit.stdout)["variants"]
    return "runs" if end == 0 else "dies", variant["audit"]["grade"] if variant["ok"] else "refused"


def campaign(bld: str, count: int, seed: int) -> list[tuple[tuple, tuple[str, str]]]:
    return guard_programs.campaign(bld, count, seed, draw, judge)


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    count, seed = [*map(int, sys.argv[2:]), *(200, 1)[len(sys.argv) - 2:]]
    results = campaign(sys.argv[1], count, seed)
    for program, result in results:
        if result in (("dies", "proved"), ("runs", "refused")):
            print(*result, *program[:-1], *program.flags)
    tally = guard_programs.print_tally(results)
    return 0 if tally["dies", "proved"] == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
