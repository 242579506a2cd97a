### RPM external python3 3.13.5
## EXPECT bin/python3 bin/pip3 lib/libpython3.13.so.1.0 lib/python3.13/lib-dynload/zlib.*
Summary: Python, with pip and venv

Source0: https://www.python.org/ftp/python/%{realversion}/Python-%{realversion}.tar.xz
## SHA256 0 93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640
## ALTERNATE 0 apt:python3.13=3.13.5 93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640

# Modules such as ssl and ctypes are built where the host has their headers. build.yaml allows those libraries.
Requires: zlib

%define keep_pkgconfig 1

%prep
%setup -q -n Python-%{realversion}
printf '%%s\n' '*disabled*' _tkinter _dbm _gdbm > Modules/Setup.local

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3}
./configure --prefix=%{i} --enable-shared --without-static-libpython --disable-test-modules --without-system-libmpdec \
  OPT="-DNDEBUG -fwrapv"
make %{makeprocesses}

%install
make install

%check
python3 -c 'import sys, zlib; assert zlib.decompress(zlib.compress(b"bld")) == b"bld" and "python3" in sys.prefix'
python3 -m venv area
area/bin/pip list --disable-pip-version-check | grep pip
