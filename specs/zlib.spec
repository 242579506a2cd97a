### RPM external zlib 1.2.13
## VECTORIZE
## EXPECT lib/libz.so.1 include/zlib.h
## BENCH python3 -c 'from ctypes import *; n = 1 << 23; exit(CDLL("libz.so.1").compress(create_string_buffer(n), byref(c_ulong(n)), str([*range(400000)]).encode(), c_ulong(3000000)))' # compress
Summary: The compression library of gzip and PNG

Source0: https://github.com/madler/zlib/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 1525952a0a567581792613a9723333d7f8cc20b87a81f920fb8bc7e3f2251428
## ALTERNATE 0 apt:zlib=1:1.2.13.dfsg-1 71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1

%define keep_pkgconfig 1

%prep
%setup -q -n zlib-%{realversion}

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3}
./configure --prefix=%{i}
make %{makeprocesses}

%install
make install

%check
make testshared
