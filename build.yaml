# The starter stack. docs/configuration.md has every key.
specs: [specs]
toolfiles: [toolfiles]
levels: [x86-64-v2, x86-64-v3, x86-64-v4]
cuda_archs: [75, 80, 86, 89, 90]
optional_cuda_archs: [100, 110, 120]

system:
  autotools:
    probe: autoconf --version && automake --version && libtoolize --version
    hint: install the packages autoconf, automake and libtool, with apt-get or dnf
