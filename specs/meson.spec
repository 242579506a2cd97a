### RPM external meson 1.7.0
## EXPECT bin/meson
Summary: A build system, newer than the one that most hosts have

Source0: https://github.com/mesonbuild/meson/releases/download/%{realversion}/meson-%{realversion}.tar.gz
## SHA256 0 08efbe84803eed07f863b05092d653a9d348f7038761d900412fddf56deb0284
## ALTERNATE 0 apt:meson=1.7.0 08efbe84803eed07f863b05092d653a9d348f7038761d900412fddf56deb0284

Requires: python3 ninja
BuildRequires: setuptools

## INCLUDE build-with-python

%check
mkdir sample
cd sample
meson init --language c --build
build/sample
