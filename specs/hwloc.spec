### RPM external hwloc 2.9.0
## EXPECT bin/lstopo-no-graphics lib/libhwloc.so.15 include/hwloc.h

Source0: https://download.open-mpi.org/release/hwloc/v2.9/hwloc-%{realversion}.tar.bz2
## SHA256 0 2070e963596a2421b9af8eca43bdec113ee1107aaf7ccb475d4d3767a8856887
## ALTERNATE 0 apt:hwloc=2.9.0 b3fb1a43a14d8fbcd8e976de5ede2ea7ce1d768ed173adb33c7ceaaf098dc970

# lstopo would link the host's terminal library, if that has its headers.
## SED configure s/for curses in ncurses curses/for curses in/

%define keep_pkgconfig 1

%prep
%setup -q -n hwloc-%{realversion}
# Only the authors' archive has the generated manual, which would be installed in spite of --disable-doxygen.
rm -rf doc/doxygen-doc

%build
./configure --prefix=%{i} --disable-static --disable-dependency-tracking --disable-doxygen \
  --disable-io --disable-cairo --disable-libxml2 --disable-libudev --without-x
make %{makeprocesses}

%install
make install

%check
test "$(hwloc-calc --input 'pack:2 core:4 pu:2' --number-of core all)" = 8
