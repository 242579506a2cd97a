### RPM external cython 3.0.11
## EXPECT bin/cython
## INITENV +PATH PYTHONPATH %{i}/lib/python3

Source0: https://github.com/cython/cython/releases/download/%{realversion}-1/cython-%{realversion}.tar.gz
## SHA256 0 7146dd2af8682b4ca61331851e6aebce9fe5158e75300343f80c07ca80b1faff
## ALTERNATE 0 apt:cython=3.0.11+dfsg 035baea0a04f381d1566728dd8be8c2c4f0371da58daa267084a7f53245cf349

Requires: python3

%prep
# The two archives have different top folders.
%setup -q -c

%build

%install
# As plain Python it is slower, and needs no build.
mkdir -p %{i}/bin %{i}/lib/python3
cp -r */Cython */cython.py %{i}/lib/python3/
python3 -m compileall -q -x '/(Tests|Debugger)/' %{i}/lib/python3
printf '#!/bin/sh\nexec python3 -m cython "$@"\n' > %{i}/bin/cython
chmod +x %{i}/bin/cython

%check
echo 'def one(): return 1' > one.pyx
cython -3 one.pyx
grep -q PyInit_one one.c
