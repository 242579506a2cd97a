# The starter stack. docs/configuration.md has every key.
specs: [specs]
toolfiles: [toolfiles]
levels: [x86-64-v2, x86-64-v3, x86-64-v4, armv8-a, neoverse-n1, neoverse-v1]
cuda_archs: [75, 80, 86, 89, 90]
optional_cuda_archs: [100, 110, 120]

system:
  autotools:
    probe: autoconf --version && automake --version && libtoolize --version
    hint: install the packages autoconf, automake and libtool, with apt-get or dnf
  cmake:
    hint: install the package cmake, with apt-get or dnf
  pkg-config:
    hint: install the package pkg-config, with apt-get or dnf
  host-python:
    probe: python3 --version
    hint: install the package python3, with apt-get or dnf
  gfortran:
    hint: install the package gfortran with apt-get, or gcc-gfortran with dnf
  m4:
    hint: install the package m4, with apt-get or dnf
  ninja:
    hint: install the package ninja-build, with apt-get or dnf

packages:
  python3:
    host_libraries: [libffi.so.*, libssl.so.*, libcrypto.so.*, libbz2.so.*, liblzma.so.*, libsqlite3.so.*, libuuid.so.*,
      libcrypt.so.*, libreadline.so.*, libtinfo.so.*, libncursesw.so.*, libpanelw.so.*]
