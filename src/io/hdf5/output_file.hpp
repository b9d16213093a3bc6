#pragma once

#include <cstdint>
#include <functional>
#include <rekindle/detail/io/output.hpp>
#include <rekindle/hdf5_types.hpp>
#include <span>
#include <string>
#include <vector>

#include "common/loop_id.hpp"
#include "io/hdf5/layout.hpp"

namespace rekindle::hdf5 {

/// An HDF5 file that is built in a hidden directory beside its target and published atomically. Only the driver
/// accesses it. The library writes the metadata; values are written directly to the extents that it allocates.
class OutputFile {
 public:
  using Append = std::function<void(std::span<const std::byte>)>;

  /// Throws `InputError` if the target exists and may not be replaced, or cannot be created.
  OutputFile(const std::string& target, bool overwrite);

  /// The directory in which tasks write their parts. It is removed when this object is destroyed.
  const std::string& get_staging_directory() const { return staging_.get_staging_path(); }

  /// Throws `InputError` if no dataset can have this name.
  [[gnu::cold]] void check_name(const std::string& name) const;
  /// Adds a contiguous dataset of items that have no padding. `produce` must append exactly its bytes.
  [[gnu::cold]] void add_dataset(const std::string& name, Layout item, std::vector<std::uint64_t> shape,
                                 const std::function<void(const Append&)>& produce);
  [[gnu::cold]] void set_attribute(const std::string& object, const std::string& name, const Attribute& value);
  [[gnu::cold]] void commit();

 private:
  template <class Step>
  void modify_file(Step step);
  void check_usable() const;

  enum class State { open, failed, committed };
  detail::LoopId creating_loop_ = detail::current_loop;
  std::string target_;
  bool overwrite_;
  detail::OutputDirectory staging_;
  std::string path_;
  std::vector<std::string> datasets_;
  State state_ = State::open;
};

}  // namespace rekindle::hdf5
