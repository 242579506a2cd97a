bld_library(fetch bld_model LibArchive::LibArchive CURL::libcurl)
