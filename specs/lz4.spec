### RPM external lz4 1.9.4
## VECTORIZE
## EXPECT bin/lz4 lib/liblz4.so.1 include/lz4.h
## BENCH [ -e data ] || seq 4000000 >data; lz4 -c data >/dev/null # compress
## BENCH [ -e data.lz4 ] || seq 4000000 | lz4 >data.lz4; lz4 -t data.lz4 # decompress
Summary: Fast compression

Source0: https://github.com/lz4/lz4/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 0b0e3aa07c8c063ddf40b082bdf7e37a1562bda40a0ff5272957f3e987e0e54b
## ALTERNATE 0 apt:lz4=1.9.4 0b0e3aa07c8c063ddf40b082bdf7e37a1562bda40a0ff5272957f3e987e0e54b

%define keep_pkgconfig 1

%prep
%setup -q -n lz4-%{realversion}

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3}
make %{makeprocesses} PREFIX=%{i} BUILD_STATIC=no

%install
make install PREFIX=%{i} BUILD_STATIC=no

%check
lz4 -c README.md | lz4 -dc | cmp - README.md
