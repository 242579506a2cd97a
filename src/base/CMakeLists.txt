bld_library(base fmt::fmt OpenSSL::Crypto)
