### RPM external scipy 1.15.3
## EXPECT lib/python3/scipy/linalg/_flapack.*
Summary: Numerical methods for Python: linear algebra on OpenBLAS, optimization, integration and statistics

%define archive https://github.com/scipy/scipy/releases/download/v%{realversion}/scipy-%{realversion}.tar.gz
Source0: %{archive}
## SHA256 0 eae3cf522bc7df64b42cad3925c876e1b0b6c35c1337c93e12c0f366f55b0eaf
## ALTERNATE 0 apt:scipy=1.15.3 0aa3c96d8b0cc385fc4e84fb15ae34427733384a9ffc719f94c0f391761fb617
# Debian keeps the git submodules in a second archive. The authors' one holds them already, and is just unpacked twice.
Source1: %{archive}?output=/submodules.tar.gz
## SHA256 1 eae3cf522bc7df64b42cad3925c876e1b0b6c35c1337c93e12c0f366f55b0eaf
## ALTERNATE 1 apt:scipy=1.15.3?component=submodules 0a55ec64ecbfab35eaafae062410dc9f81532f90c055d8d8180761b45655a219

Requires: numpy
BuildRequires: cython meson pybind11 gfortran ninja pkg-config

%define setup_options -b 1
# Without Pythran, a few routines run as plain Python.
%define meson_options -Duse-pythran=false
## INCLUDE build-with-python-meson

%check
cd /
python3 - <<'EOF'
import numpy, scipy.integrate, scipy.linalg, scipy.optimize, scipy.sparse.linalg, scipy.stats
matrix = numpy.diag(numpy.arange(1.0, 301)) + 1
for solve in scipy.linalg.solve, lambda a, b: scipy.sparse.linalg.spsolve(scipy.sparse.csc_array(a), b):
    assert numpy.allclose(solve(matrix, matrix.sum(axis=1)), 1)
assert "/openblas/" in open("/proc/self/maps").read()
assert numpy.isclose(scipy.integrate.quad(scipy.stats.norm.pdf, -9, 9)[0], 1)
assert numpy.isclose(scipy.optimize.linprog([-1], bounds=[(0, 3)]).x[0], 3)
EOF
