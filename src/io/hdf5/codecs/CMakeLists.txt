find_package(BZip2 REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET blosc liblzf libzstd)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
rekindle_add_module(codecs SOURCES ${sources} LIBRARIES BZip2::BZip2 PkgConfig::codecs)
