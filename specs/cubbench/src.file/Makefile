# NVCCFLAGS names the architectures, and CXXFLAGS the CPU level.
PREFIX = /usr/local
NVCC = nvcc
LIBRARY = libcubbench.so.1

cubbench: main.o cases.o $(LIBRARY)
	$(CXX) $(CXXFLAGS) -o $@ $^ -Wl,-rpath,'$$ORIGIN/../lib'

$(LIBRARY): algorithms.o
	$(NVCC) $(NVCCFLAGS) -shared -Xlinker -soname=$@ -o $@ $^

algorithms.o: algorithms.cu cubbench.hpp
	$(NVCC) $(NVCCFLAGS) -std=c++17 -Xcompiler -fPIC -c -o $@ $<

%.o: %.cpp cases.hpp cubbench.hpp
	$(CXX) $(CXXFLAGS) -std=c++17 -c -o $@ $<

install: cubbench
	install -D -t $(PREFIX)/bin cubbench
	install -D -t $(PREFIX)/lib $(LIBRARY)
	install -D -m 644 -t $(PREFIX)/include cubbench.hpp
	ln -sf $(LIBRARY) $(PREFIX)/lib/libcubbench.so

.PHONY: install
