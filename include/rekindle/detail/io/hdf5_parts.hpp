#pragma once

#include <rekindle/detail/execution/part_target.hpp>
#include <rekindle/detail/io/value_layout.hpp>
#include <rekindle/rdd.hpp>

/// The worker side of writing a dataset.
namespace rekindle::detail {

/// The file to which one task attempt wrote its values.
struct Hdf5Part {
  std::string path;  ///< empty if the part is inline
  std::string inline_bytes;
  std::uint64_t records = 0;
  std::uint64_t width = 0;  ///< of the records, if they are rows
};

/// Writes to a file with a unique name, so that only the attempt whose result the driver accepts has an effect.
class Hdf5PartWriter {
 public:
  Hdf5PartWriter(const PartTarget& target, const ValueLayout& item);
  Hdf5PartWriter(const Hdf5PartWriter&) = delete;
  ~Hdf5PartWriter();

  void add_records(const void* items, std::size_t count);
  /// Throws `InputError` if rows differ in width.
  void add_row(const void* items, std::size_t width);
  Hdf5Part finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The layout of a record, or of one item if records are rows.
template <class T>
ValueLayout make_item_layout() {
  if constexpr (shape<T> == Shape::vector) {
    return make_layout<Element<T>>();
  } else {
    return make_layout<T>();
  }
}

template <class T>
struct SaveHdf5Part {
  PartTarget target;

  Block materialize(Scope& scope) const {
    Hdf5PartWriter file(target, make_item_layout<T>());
    Records<T> records = read_input<T>(scope);
    for (auto batch = records.next_batch(); !batch.empty(); batch = records.next_batch()) {
      if constexpr (shape<T> == Shape::vector) {
        for (const View<T>& row : batch) file.add_row(row.data(), row.size());
      } else {
        file.add_records(batch.data(), batch.size());
      }
    }
    BlockWriter result;
    result.add<Hdf5Part>(file.finish());
    return result.finish();
  }
};

/// Splits `file.h5:/name` for writing.
std::pair<std::string, std::string> parse_output_spec(const std::string& spec);

}  // namespace rekindle::detail
