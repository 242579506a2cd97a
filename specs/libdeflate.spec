### RPM external libdeflate 1.14
## VECTORIZE
## EXPECT bin/libdeflate-gzip lib/libdeflate.so.0 include/libdeflate.h
## BENCH [ -e data ] || seq 500000 >data; libdeflate-gzip -c data >/dev/null # compress
## BENCH [ -e big.gz ] || seq 4000000 | gzip -1 >big.gz; libdeflate-gzip -dc big.gz >/dev/null # decompress
Summary: Fast compression of whole buffers, in the formats of zlib and gzip

Source0: https://github.com/ebiggers/libdeflate/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 89e7df898c37c3427b0f39aadcf733731321a278771d20fc553f92da8d4808ac
## ALTERNATE 0 apt:libdeflate=1.14 89e7df898c37c3427b0f39aadcf733731321a278771d20fc553f92da8d4808ac

%define keep_pkgconfig 1

%prep
%setup -q -n libdeflate-%{realversion}

%build
make %{makeprocesses} PREFIX=%{i}

%install
make install PREFIX=%{i}

%check
libdeflate-gzip -c README.md | gzip -dc | cmp - README.md
