### RPM external pybind11 2.13.6
## EXPECT include/pybind11/pybind11.h share/pkgconfig/pybind11.pc
Summary: Headers that make C++ callable from Python

Source0: https://github.com/pybind/pybind11/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 e08cb87f4773da97fa7b5f035de8763abc656d87d5773e62f6da0587d1f0ec20
## ALTERNATE 0 apt:pybind11=2.13.6 e08cb87f4773da97fa7b5f035de8763abc656d87d5773e62f6da0587d1f0ec20

Requires: python3
BuildRequires: cmake

%define cmake_options -DPYBIND11_TEST=OFF -DPYBIND11_NOPYTHON=ON
## INCLUDE build-with-cmake

%check
cat > one.cpp <<'EOF'
#include <pybind11/pybind11.h>
PYBIND11_MODULE(one, module) { module.def("one", [] { return 1; }); }
EOF
c++ -shared -fPIC -I%{i}/include $(python3-config --includes) one.cpp -o one.so
python3 -c 'import one; assert one.one() == 1'
