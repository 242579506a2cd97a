"""Small packages that tell which level they were compiled for."""

LEVEL_H = """
    #if defined __AVX512F__
    #define LEVEL "x86-64-v4"
    #elif defined __PCLMUL__ && defined __AVX2__
    #define LEVEL "haswell"
    #elif defined __AVX2__
    #define LEVEL "x86-64-v3"
    #else
    #define LEVEL "x86-64-v2"
    #endif
"""


def add_base(project, header="## VECTORIZE", libdir="lib", **sections):
    """libbase.so, which opens a plugin beside itself."""
    project.spec("base", header, {
        "level.h": LEVEL_H,
        "base.h": "const char *base_level(void), *plugin_level(void);\n",
        "base.c": """
            #define _GNU_SOURCE
            #include <dlfcn.h>
            #include <libgen.h>
            #include <stdio.h>
            #include <string.h>
            #include "level.h"
            const char *base_level(void) { return LEVEL; }
            const char *plugin_level(void) {
              Dl_info self;
              char path[4096];
              dladdr(plugin_level, &self);
              snprintf(path, sizeof path, "%s/plugins/one.so", dirname(strdup(self.dli_fname)));
              void *plugin = dlopen(path, RTLD_NOW);
              return plugin ? ((const char *(*)(void))dlsym(plugin, "level"))() : dlerror();
            }
        """,
        "one.c": '#include "level.h"\nconst char *level(void) { return LEVEL; }\n',
    }, build="""
        cc $CFLAGS -shared -fPIC -Wl,-soname,libbase.so.1 base.c -ldl -o libbase.so.1
        cc $CFLAGS -shared -fPIC one.c -o one.so
    """, install=f"""
        install -D libbase.so.1 %i/{libdir}/libbase.so.1
        ln -s %i/{libdir}/libbase.so.1 %i/{libdir}/libbase.so
        install -D one.so %i/{libdir}/plugins/one.so
        install -D -m 644 base.h %i/include/base.h
    """, **sections)


def add_tool(project, header="## VECTORIZE", libdir="lib", **sections):
    """bin/tool prints its level, libbase's and the plugin's; given an argument, a data file at a built-in path."""
    project.spec("tool", f"Requires: base\n{header}", {
        "level.h": LEVEL_H,
        "tool.c": """
            #include <base.h>
            #include <stdio.h>
            #include "level.h"
            int main(int argc, char **argv) {
              if (argc == 1) return printf("%s %s %s\\n", LEVEL, base_level(), plugin_level()) < 0;
              printf("%s|%s|", argv[0], argv[1]);
              FILE *data = fopen(PREFIX "/share/data", "r");
              for (int c; (c = getc(data)) != EOF;) putchar(c);
              return 7;
            }
        """,
    }, build=f"""
        cc $CFLAGS -DPREFIX='"%i"' -I$BASE_ROOT/include tool.c -L$BASE_ROOT/{libdir} -Wl,-rpath,$PWD -lbase -o tool
    """, install="""
        install -D tool %i/bin/tool
        mkdir %i/share
        echo data > %i/share/data
        printf '#!/bin/sh\\necho %i\\n' > %i/bin/tool-config
        chmod +x %i/bin/tool-config
    """, **sections)
