#pragma once

#include <optional>
#include <rekindle/input_file.hpp>
#include <string>
#include <vector>

#include "io/hdf5/library.hpp"

// The files that an HDF5 file refers to, located as the HDF5 library does.
namespace rekindle::hdf5 {

/// Throws `InputError` if the file does not exist.
InputFile stat_linked_file(const std::string& path);

/// The absolute path of the source file `file_name` of a virtual dataset in `parent_path`; nothing if it is missing.
[[gnu::cold]] std::optional<std::string> find_virtual_source(const std::string& parent_path,
                                                             const std::string& file_name);

/// The files of the external raw storage of `dataset`. Throws `InputError` if one is missing or too short.
/// The caller holds a `LibraryLock`.
[[gnu::cold]] std::vector<InputFile> list_raw_files(hid_t dataset);

/// Passes those of `files` other than `named_file` to the `input_listener`.
void report_linked_files(const InputFile& named_file, const std::vector<InputFile>& files);

}  // namespace rekindle::hdf5
