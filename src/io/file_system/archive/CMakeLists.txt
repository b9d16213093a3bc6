# libarchive depends on OpenSSL, libxml2 and ICU, which every job would otherwise load at start-up.
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
rekindle_add_module(archive SOURCES ${sources} LIBRARIES PkgConfig::archive)
