"""Sources that hold instructions above x86-64-v2, with and without a guard."""

# Any of these flags changes its instructions: -mavx, -mavx2, -march=x86-64-v3.
SCALE = "float scale(float a, float b) { return a * b + 1; }\n"

WIDE_ASM = """
    .text
    .globl wide
    .type wide, @function
    wide:
      vpaddd %zmm0, %zmm1, %zmm2
      ret
    .size wide, . - wide
    .section .note.GNU-stack, "", @progbits
"""

FAST = """
    typedef int Vector __attribute__((vector_size(32), aligned(4)));
    #ifndef TARGET
    #define TARGET static __attribute__((target("avx2"), noinline))
    #endif
    TARGET int fast(const int *p) {
      volatile Vector sum = *(const Vector *)p + *(const Vector *)(p + 8);
      return sum[0];
    }
"""

# The way of libdeflate: cpuid fills a variable, and the first call chooses a function pointer.
CHOOSE = """
    #include <cpuid.h>
    int fast(const int *p);
    static int plain(const int *p) { return p[0]; }
    static volatile unsigned features;
    static __attribute__((noinline)) void detect(void) {
      unsigned a, b, c, d;
      __cpuid_count(7, 0, a, b, c, d);
      features = b & bit_AVX2 ? 3 : 1;
    }
    static int choose(const int *p);
    static int (*volatile chosen)(const int *) = choose;
    static int choose(const int *p) {
      if (!features) detect();
      chosen = features & 2 ? fast : plain;
      return chosen(p);
    }
    int run(const int *p) { return chosen(p); }
"""

SUPPORTS = FAST + 'int run(const int *p) { return __builtin_cpu_supports("avx2") ? fast(p) : p[0]; }\n'

IFUNC = FAST + """
    static int plain(const int *p) { return p[0]; }
    int wants_fast(void);
    static void *resolve(void) { return wants_fast() ? fast : plain; }
    int run(const int *p) __attribute__((ifunc("resolve")));
"""

CLONES = '__attribute__((target_clones("avx512f", "avx2", "default")))\n' + SCALE

# The answer goes into a structure, where the audit loses sight of it.
STORES = """
    #include <cpuid.h>
    struct context { int size, has_avx2; };
    int fast(const int *p);
    __attribute__((noinline)) int plain(const int *p) { return p[0]; }
    void start(struct context *context) {
      unsigned a, b, c, d;
      __cpuid_count(7, 0, a, b, c, d);
      context->has_avx2 = b & bit_AVX2;
    }
    int run(struct context *context, const int *p) { return context->has_avx2 ? fast(p) : plain(p); }
"""

# The detector is called through a variable, and another function compares the chosen pointer.
HOOK = FAST + """
    #include <cpuid.h>
    static int detect(void) {
      unsigned a, b, c, d;
      __cpuid_count(7, 0, a, b, c, d);
      return b & bit_AVX2;
    }
    int (*has_avx2)(void) = detect, (*chosen)(const int *);
    int run(const int *p) { return has_avx2() ? (chosen = fast)(p) : 0; }
    int is_fast(void) { return chosen == fast; }
"""

# It asks the CPU, and then calls the function whatever the answer.
ASKS_IN_VAIN = FAST + """
    #include <cpuid.h>
    unsigned features(void) {
      unsigned a, b, c, d;
      __cpuid_count(7, 0, a, b, c, d);
      return b;
    }
    int run(const int *p) { return fast(p); }
"""

# Leaf 1 reports AVX, and says nothing of AVX2.
ASKS_AMISS = FAST + """
    #include <cpuid.h>
    int run(const int *p) {
      unsigned a, b, c, d;
      __cpuid(1, a, b, c, d);
      return c & bit_AVX ? fast(p) : p[0];
    }
"""

_HAS = 'int has(void) { return __builtin_cpu_supports("avx2"); }\n'
_PLAIN = "static __attribute__((noinline)) int plain(const int *p) { return p[0]; }\n"

# Each follows FAST. Those that begin with "bad" check the CPU somewhere, and still run it on any.
PATTERNS = {name: FAST + _PLAIN + text for name, text in {
    "constructor": """
        static int (*chosen)(const int *) = plain;
        __attribute__((constructor)) static void start(void) { if (__builtin_cpu_supports("avx2")) chosen = fast; }
        int run(const int *p) { return chosen(p); }""",
    "index": """
        #include <cpuid.h>
        static __attribute__((noinline)) void ask(unsigned *r) { __cpuid_count(7, 0, r[0], r[1], r[2], r[3]); }
        static int (*const table[])(const int *) = {plain, fast};
        int run(const int *p) { unsigned r[4]; ask(r); return table[r[1] >> 5 & 1](p); }""",
    "rows": """
        static int has(void) { return __builtin_cpu_supports("avx2"); }
        struct { int (*usable)(void), (*run)(const int *); } rows[] = {{has, fast}, {0, plain}};""",
    "abort": 'int run(const int *p) { if (!__builtin_cpu_supports("avx2")) __builtin_abort(); return fast(p); }',
    "bad-after": 'int n; int run(const int *p) { if (__builtin_cpu_supports("avx2")) n = plain(p); return fast(p); }',
    "bad-second-caller": _HAS + "int run(int *p) { return has() ? fast(p) : 0; } int other(int *p) { return fast(p); }",
    "bad-other-flag": _HAS + "int run(const int *p, int n) { return n ? fast(p) : plain(p); }",
    "bad-table": _HAS + "int (*table[])(const int *) = {plain, fast};",
    "bad-thread": _HAS + "static __thread int (*volatile f)(const int *) = fast; int run(int *p) { return f(p); }",
    "bad-after-trap": _HAS + 'void run(void) { __asm__("int3; vzeroupper"); }',
    # vpmadd52luq of AVX-IFMA, which Zydis 4.0 does not know.
    "bad-new": _HAS + 'void run(void) { __asm__(".byte 0xc4, 0xe2, 0xf5, 0xb4, 0xd0"); }',
    "bad-constructor": _HAS + "int data[16]; __attribute__((constructor)) static void start(void) { fast(data); }",
}.items()}

_HEADERS = "".join(f"#include <{name}.h>\n" for name in "cpuid stdio stdlib string".split())
_MAIN = "int data[16]; int main(int n, char **v) { unsigned a, b, c, d; %s }"
_AVX2 = '__builtin_cpu_supports("avx2")'
_CASES = "".join(f"case {i}: data[{i}] += plain(data + {i}); break; " for i in range(3, 8))

# The main functions of whole programs, each with its grade at x86-64-v2.
_BODIES = {
    "length-first": (f"return n >= 16 && {_AVX2} ? fast(data) : plain(data);", "proved"),
    "in-a-switch": (f"switch (n) {{ case 2: if ({_AVX2}) fast(data); break; {_CASES} }}", "proved"),
    "case-behind-the-check": (f"switch (n) {{ case 1: if (!{_AVX2}) break; data[9]++; case 2: fast(data); break;"
                              f"{_CASES} }}", "assumed"),
    "label-behind-the-check": (f"""static void *const to[] = {{&&ask, &&go, &&end}}; goto *to[n];
        ask: if (!{_AVX2}) goto end; go: fast(data); end: return 0;""", "assumed"),
    "label-by-distance": (f"""static const int to[] = {{0, &&go - &&ask, &&end - &&ask}}; goto *(&&ask + to[n]);
        ask: if (!{_AVX2}) goto end; go: fast(data); end: return 0;""", "assumed"),
    "by-family": ("__cpuid(1, a, b, c, d); if ((a >> 20 & 255) >= 8) fast(data);", "assumed"),
    "by-model": ("__cpuid(1, a, b, c, d); if ((a >> 16 & 15) >= 3) fast(data);", "assumed"),
    "by-fast-strings": ("__cpuid_count(7, 0, a, b, c, d); if (b >> 9 & 1) fast(data);", "assumed"),
    "by-sha-as-an-atom-has": ("__cpuid_count(7, 0, a, b, c, d); if (b & bit_SHA) fast(data);", "assumed"),
    "by-highest-leaf": ("if (__get_cpuid_max(0, 0) >= 0x14) fast(data);", "assumed"),
    "forced-by-the-user": (f'if (getenv("FORCE") || {_AVX2}) fast(data);', "assumed"),
    "by-cpuinfo": ("""char s[9999]; fread(s, 1, 9998, fopen("/proc/cpuinfo", "r"));
        if (strstr(s, " avx2")) fast(data);""", "assumed"),
    "rdtscp": ("return !__builtin_ia32_rdtscp(&a);", "assumed"),
    "xgetbv-unasked": ('__asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));', "refused"),
    "xgetbv-asked": ("""__cpuid(1, a, b, c, d);
        if (c & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));""", "proved"),
    "wrong-feature": ('if (__builtin_cpu_supports("avx")) fast(data);', "refused"),
    "flag-in-the-kernel": ("""extern int flag __attribute__((visibility("hidden"))); void kernel(void);
        flag = getenv("AVX") != 0; kernel(); } int flag;
        __attribute__((noinline)) void kernel(void) { if (flag) __asm__ volatile("vzeroupper");""", "assumed"),
    "no-check": ("if (n > 1) fast(data);", "refused"),
}
PROGRAMS = {name: (_HEADERS + (FAST if "fast" in text else "") + _PLAIN + _MAIN % text, grade)
            for name, (text, grade) in _BODIES.items()}

# The bytes are those of vpaddd on zmm registers and of vzeroupper.
DATA_IN_TEXT = """
    .text
    .globl lookup
    .type lookup, @function
    lookup:
      lea table(%rip), %rax
      mov inside(%rip), %edx
      jmp 1f
    inside:
      .byte 0x62, 0xf1, 0x75, 0x48, 0xfe, 0xd0
    1:
      movzbl (%rax, %rdi), %eax
      ret
    .size lookup, . - lookup
    table:
      .byte 0x62, 0xf1, 0x75, 0x48, 0xfe, 0xd0, 0xc5, 0xf8, 0x77
    .section .note.GNU-stack, "", @progbits
"""

FORTRAN = """
    subroutine scale(a, b)
      real :: a, b
      a = a * b + 1
    end subroutine
"""

KERNEL = """
    __global__ void kernel(int *p) { *p = 1; }
    void launch(int *p) { kernel<<<1, 1>>>(p); }
"""
