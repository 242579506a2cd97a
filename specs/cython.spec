### RPM external cython 3.0.11
## EXPECT bin/cython
Summary: Compiles Python with C types into extension modules

Source0: https://github.com/cython/cython/releases/download/%{realversion}-1/cython-%{realversion}.tar.gz
## SHA256 0 7146dd2af8682b4ca61331851e6aebce9fe5158e75300343f80c07ca80b1faff
## ALTERNATE 0 apt:cython=3.0.11+dfsg 035baea0a04f381d1566728dd8be8c2c4f0371da58daa267084a7f53245cf349

Requires: python3
BuildRequires: setuptools

## INCLUDE build-with-python

%check
echo 'def one(): return 1' > one.pyx
cython -3 one.pyx
cc -shared -fPIC $(python3-config --includes) one.c -o one.so
python3 -c 'import one; assert one.one() == 1'
