bld_library(fetch bld_os bld_model LibArchive::LibArchive ${CMAKE_DL_LIBS})
# Only its headers: libcurl.cpp loads the library when it is needed.
target_include_directories(bld_fetch SYSTEM PUBLIC ${CURL_INCLUDE_DIRS})
