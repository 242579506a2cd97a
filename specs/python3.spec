### RPM external python3 3.11.2
## EXPECT bin/python3 lib/libpython3.11.so.1.0 lib/python3.11/lib-dynload/zlib.*

Source0: https://www.python.org/ftp/python/%{realversion}/Python-%{realversion}.tgz
## SHA256 0 2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849
## ALTERNATE 0 apt:python3.11=3.11.2 2411c74bda5bbcfcddaf4531f66d1adc73f247f529aee981b029513aefdbf849

# Modules such as ssl and ctypes are built where the host has their headers. build.yaml allows those libraries.
Requires: zlib

%define keep_pkgconfig 1

%prep
%setup -q -n Python-%{realversion}
printf '%%s\n' '*disabled*' _tkinter _dbm _gdbm nis > Modules/Setup.local

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3}
./configure --prefix=%{i} --enable-shared --without-static-libpython --without-ensurepip --disable-test-modules \
  OPT="-DNDEBUG -fwrapv"
make %{makeprocesses}

%install
make install

%check
python3 -c 'import sys, zlib; assert zlib.decompress(zlib.compress(b"bld")) == b"bld" and "python3" in sys.prefix'
