#pragma once

#include <cstdint>
#include <rekindle/input_file.hpp>
#include <string>
#include <vector>

#include "io/hdf5/library.hpp"

// Opens user-specified files and objects, with errors that state the cause. Callers hold a `LibraryLock`.
namespace rekindle::hdf5 {

OwnedId open_file(const std::string& path);

/// A group or a dataset. If there is none of that name, the error lists the datasets of the file. The files that
/// external links lead through and to are appended to `linked_files`, unless it is null.
[[gnu::cold]] OwnedId open_object(const std::string& path, const std::string& name,
                                  std::vector<InputFile>* linked_files = nullptr);
[[gnu::cold]] OwnedId open_dataset(const std::string& path, const std::string& name,
                                   std::vector<InputFile>* linked_files = nullptr);

/// The end of an error message: "its datasets are /a, /b".
[[gnu::cold]] std::string list_datasets(hid_t file);

/// Empty for a scalar, and {0} for a space without elements.
std::vector<std::uint64_t> get_shape(hid_t space);
/// Empty unless the dataset is chunked.
std::vector<std::uint64_t> get_chunk_shape(hid_t dataset);

/// Calls a library function that returns the length of a name, and then again to copy the name.
template <class Getter>
std::string get_name(Getter getter) {
  std::string name(static_cast<std::size_t>(check_status(getter(nullptr, 0))), '\0');
  check_status(getter(name.data(), name.size() + 1));
  return name;
}

/// The file that holds `object`. After an external link it differs from the file that was opened.
std::string get_file_path(hid_t object);

}  // namespace rekindle::hdf5
