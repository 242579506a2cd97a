bld_library(fetch bld_os bld_model CURL::libcurl LibArchive::LibArchive)
