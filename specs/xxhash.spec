### RPM external xxhash 0.8.1
## VECTORIZE
## EXPECT bin/xxhsum lib/libxxhash.so.0 include/xxhash.h
## BENCH xxhsum -b5,7,9,11 -i0
Summary: Fast hashes, with no claim to cryptography

Source0: https://github.com/Cyan4973/xxHash/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c
## ALTERNATE 0 apt:xxhash=0.8.1 3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c

%define keep_pkgconfig 1

%prep
%setup -q -n xxHash-%{realversion}

%build
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3}
# Without DISPATCH=1 the level alone picks the vector code.
make %{makeprocesses} PREFIX=%{i}

%install
make install PREFIX=%{i}

%check
test "$(printf '' | xxhsum -H1)" = "ef46db3751d8e999  stdin"
