# The launcher loads this module too, so it must use no symbol of the library.
rekindle_add_module(spawn SOURCES boost_spawn.cpp LIBRARIES Boost::process)
# Its instances of Asio's templates must not be replaced by those of a program that uses another version.
target_link_options(rekindle-spawn PRIVATE LINKER:-Bsymbolic-functions)
