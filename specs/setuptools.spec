### RPM external setuptools 78.1.1
## EXPECT lib/python3/setuptools/build_meta.py
Summary: The build backend of most Python packages

Source0: pip://setuptools/%{realversion}
## SHA256 0 d55d7a003f95a5aa9523a0778d3eb175d476230e412dd632b068a090ec99e1d9
## ALTERNATE 0 apt:setuptools=78.1.1 fcc17fd9cd898242f6b4adfaca46137a9edef687f43e6f78469692a5e70d851d

Requires: python3

# A pip:// source unpacks to the release's archive, and Debian's to its folder. pip takes both.
%define setup_options -c
%define pip_source ./setuptools-*
## INCLUDE build-with-python

%check
mkdir sample
echo 'import setuptools; setuptools.setup(name="sample", version="1")' > sample/setup.py
python3 -m pip wheel --no-index --no-build-isolation --no-cache-dir ./sample
test -f sample-1-py3-none-any.whl
