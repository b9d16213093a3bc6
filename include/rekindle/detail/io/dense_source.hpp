#pragma once

#include <rekindle/hdf5_types.hpp>
#include <rekindle/rdd.hpp>

namespace rekindle::hdf5 {
class BandCache;
}

/// Sources whose readers are compiled once and return rows as raw bytes.
namespace rekindle::detail {

/// Returns whole, contiguous rows that are valid until the next call; empty at the end.
using DenseReader = std::function<std::span<const std::byte>()>;

/// T is the type of the items in the bytes, or a vector of `row_bytes` of them.
template <class T>
CursorPtr<T> make_dense_cursor(DenseReader read, std::size_t row_bytes) {
  return make_cursor<T>([read = std::move(read), row_bytes, &task = *Task::current(),
                         bytes = std::span<const std::byte>(),
                         rows = Array<View<T>>()]() mutable -> std::span<const View<T>> {
    if (bytes.empty()) bytes = read();
    if (bytes.empty()) return {};
    const std::size_t record_bytes = shape<T> == Shape::vector ? row_bytes : sizeof(View<T>);
    const std::size_t count = std::min(bytes.size() / record_bytes, task.batch_records);
    const std::byte* start = std::exchange(bytes, bytes.subspan(count * record_bytes)).data();
    if constexpr (shape<T> == Shape::vector) {
      static_assert(FlatVector<T>, "rekindle: a row is a vector of numbers, or of records without padding");
      const auto* items = reinterpret_cast<const Element<T>*>(start);
      const std::size_t width = row_bytes / sizeof(Element<T>);
      rows.resize(count);
      for (std::size_t row = 0; row < count; ++row) rows[row] = View<T>(items + row * width, width);
      return rows.span();
    } else {
      return {reinterpret_cast<const View<T>*>(start), count};
    }
  });
}

/// An HDF5 dataset as inspected by the driver, split into partitions.
class Hdf5Input {
 public:
  struct State;

  Hdf5Input() = default;
  explicit Hdf5Input(State state);
  /// `has_row_records` means that a record is a vector of `target`.
  Hdf5Input(const Context& ctx, const std::string& spec, const ValueLayout& target, bool has_row_records,
            const Hdf5Options& options);

  std::size_t get_partition_count() const;
  std::size_t get_row_bytes() const;
  DenseReader open_partition(std::size_t partition) const;

  void save(OutputArchive& archive) const;
  void load(InputArchive& archive);

 private:
  std::shared_ptr<const State> state_;
  std::shared_ptr<hdf5::BandCache> band_cache_;
};

template <class T>
struct Hdf5Source {
  using Record = T;
  static constexpr bool checks_input = true;
  Hdf5Input input;

  std::size_t partitions() const { return input.get_partition_count(); }
  CursorPtr<T> open(std::size_t partition) const {
    return make_dense_cursor<T>(input.open_partition(partition), input.get_row_bytes());
  }
};

}  // namespace rekindle::detail
