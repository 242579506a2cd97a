### RPM external numpy 2.2.4
## EXPECT lib/python3/numpy/_core/_multiarray_umath.*
## INITENV +PATH PYTHONPATH %{i}/lib/python3
# It exports AVX-512 routines of SVML that it never calls.
## DISPATCHES lib/python3/numpy/_core/_multiarray_umath.*

Source0: https://github.com/numpy/numpy/releases/download/v%{realversion}/numpy-%{realversion}.tar.gz
## SHA256 0 9ba03692a45d3eef66559efe1d1096c4b9b75c0986b5dff5530c378fb8331d4f
## ALTERNATE 0 apt:numpy=2.2.4+ds ac467c20fa0cc89602c2ccffef0f6c63f25e54a4fc202e66a8eea75843dc0101

Requires: python3 openblas
BuildRequires: cython ninja

%prep
%setup -q -n numpy-%{realversion}

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3} CXXFLAGS=${CXXFLAGS/-O2/-O3}
# It is not vectorized: its loops choose their instructions by themselves, and OpenBLAS has the levels.
python3 vendored-meson/meson/meson.py setup ../meson-build --prefix=%{i} --buildtype=release \
  -Dpython.platlibdir=lib/python3 -Dpython.purelibdir=lib/python3 -Dpython.bytecompile=-1 \
  -Dblas=openblas -Dlapack=openblas -Dcpu-dispatch='avx2 fma3 avx512_skx' -Dtest-simd=
ninja -C ../meson-build %{makeprocesses}

%install
python3 vendored-meson/meson/meson.py install -C ../meson-build --no-rebuild --tags runtime,python-runtime,devel

%check
cd /
python3 - <<'EOF'
import numpy
assert numpy.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "openblas"
twos = numpy.full((300, 300), 2.0)
assert (twos @ twos == 1200).all() and numpy.allclose(numpy.exp(numpy.log(twos)), twos)
EOF
