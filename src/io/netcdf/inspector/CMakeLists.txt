pkg_check_modules(netcdf REQUIRED IMPORTED_TARGET netcdf)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
rekindle_add_module(netcdf SOURCES ${sources} LIBRARIES PkgConfig::netcdf)
