### RPM external python3 3.11.2
## EXPECT bin/python3 lib/libpython3.11.so.1.0 lib/python3.11/lib-dynload/zlib.*

Source0: https://www.python.org/ftp/python/%{realversion}/Python-%{realversion}.tar.xz
## SHA256 0 29e4b8f5f1658542a8c13e2dd277358c9c48f2b2f7318652ef1675e402b9d2af
## ALTERNATE 0 apt:python3.11=3.11.2 2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849

# Modules such as ssl and ctypes are built where the host has their headers. build.yaml allows those libraries.
Requires: zlib

%define keep_pkgconfig 1

%prep
%setup -q -n Python-%{realversion}
printf '%%s\n' '*disabled*' _tkinter _dbm _gdbm nis > Modules/Setup.local

%build
./configure --prefix=%{i} --enable-shared --without-static-libpython --without-ensurepip --disable-test-modules \
  OPT="-DNDEBUG -fwrapv -O3"
make %{makeprocesses}

%install
make install

%check
python3 -c 'import sys, zlib; assert zlib.decompress(zlib.compress(b"bld")) == b"bld" and "python3" in sys.prefix'
