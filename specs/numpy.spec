### RPM external numpy 2.2.4
## EXPECT bin/f2py lib/python3/numpy/_core/_multiarray_umath.*
# It exports AVX-512 routines of SVML that it never calls.
## DISPATCHES lib/python3/numpy/_core/_multiarray_umath.*
Summary: Arrays for Python, with linear algebra from OpenBLAS

Source0: https://github.com/numpy/numpy/releases/download/v%{realversion}/numpy-%{realversion}.tar.gz
## SHA256 0 9ba03692a45d3eef66559efe1d1096c4b9b75c0986b5dff5530c378fb8331d4f
## ALTERNATE 0 apt:numpy=2.2.4+ds ac467c20fa0cc89602c2ccffef0f6c63f25e54a4fc202e66a8eea75843dc0101

Requires: python3 openblas
BuildRequires: cython ninja pkg-config

# It is not vectorized: its loops choose their instructions by themselves, and OpenBLAS has the levels.
%define meson python3 vendored-meson/meson/meson.py
%define meson_options -Dblas=openblas -Dlapack=openblas -Dcpu-dispatch='avx2 fma3 avx512_skx' -Dtest-simd=
# numpy.testing, which SciPy loads, imports a module from among the tests.
%define more_tags ,tests
## INCLUDE build-with-python-meson
mkdir %{i}/bin
# Without -P, a folder such as SciPy's `signal` in the current one would hide Python's own module.
printf '#!/bin/sh\nexec python3 -P -m numpy.f2py "$@"\n' > %{i}/bin/f2py
chmod +x %{i}/bin/f2py

%check
cd /
python3 - <<'EOF'
import numpy.testing
assert numpy.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "openblas"
twos = numpy.full((300, 300), 2.0)
assert (twos @ twos == 1200).all()
numpy.testing.assert_allclose(numpy.exp(numpy.log(twos)), twos)
EOF
