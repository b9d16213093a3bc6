#pragma once

#include <rekindle/detail/io/dense_source.hpp>
#include <rekindle/detail/io/hdf5_parts.hpp>
#include <rekindle/hdf5_types.hpp>

namespace rekindle {
namespace hdf5 {
class OutputFile;
}

/// The dataset `file.h5:/name` or NetCDF variable `file.nc:/name`; with a glob, those of all files concatenated.
/// T determines what a record is:
/// - a number or `std::string`: each element, in row-major order;
/// - `std::vector<N>`, such as `Row`, or `std::array<N, SIZE>`: all numbers at one index of the first axis;
/// - a plain struct, pair or tuple: each element of a compound dataset, whose fields are found by the members' names.
/// Floating-point numbers follow the CF conventions, with NaN for missing cells. An integer that T cannot hold exactly
/// is an `InputError`.
template <class T>
Rdd<T> read_hdf5(const Context& ctx, const std::string& spec, const Hdf5Options& options = {}, CallSite site = {}) {
  detail::ValueLayout layout{.kind = detail::ValueLayout::Kind::text_view, .item_bytes = sizeof(Text)};
  if constexpr (!std::is_same_v<T, std::string>) layout = detail::make_item_layout<T>();
  constexpr bool has_row_records = detail::shape<T> == detail::Shape::vector;
  return ctx.source(detail::Hdf5Source<T>{{ctx, spec, layout, has_row_records, options}}, "read_hdf5", site);
}

/// Options of `Hdf5Output` and `save_as_hdf5`.
struct Hdf5OutputOptions {
  bool overwrite = false;  ///< allows `commit` to replace an existing file
};

/// One self-contained HDF5 file, which `commit` publishes atomically. Its directory must be on a file system that
/// all ranks share. Slashes in the name of a dataset create groups.
class Hdf5Output {
 public:
  /// Throws `InputError` if the file exists or cannot be created.
  explicit Hdf5Output(const std::string& path, const Hdf5OutputOptions& options = {});
  /// Equivalent to the constructor without a context.
  Hdf5Output(const Context&, const std::string& path, const Hdf5OutputOptions& options = {})
      : Hdf5Output(path, options) {}
  /// The moved-from object may only be destroyed or assigned to.
  Hdf5Output(Hdf5Output&&) noexcept;
  /// Discards this object's file unless it is committed.
  Hdf5Output& operator=(Hdf5Output&&) noexcept;
  /// Discards the file unless it is committed.
  ~Hdf5Output();

  /// Runs a job that saves the records in order: numbers as a 1-D dataset, rows of one width as a 2-D dataset, and
  /// plain structs, pairs and tuples as a compound one.
  template <class T>
  void write(const std::string& name, const Rdd<T>& records, CallSite site = {}) {
    std::vector<detail::Hdf5Part> parts;
    detail::run_action<detail::Hdf5Part>("save_as_hdf5", site, records.node(),
                                         detail::SaveHdf5Part<T>{prepare_dataset(name, records.get_num_partitions())},
                                         detail::make_partition_range(0, records.get_num_partitions()),
                                         [&](const detail::Hdf5Part& part) { parts.push_back(part); });
    write_parts(name, detail::make_item_layout<T>(), detail::shape<T> == detail::Shape::vector, parts);
  }

  /// Saves values that the driver holds, in row-major order; without a shape, as a 1-D dataset.
  template <std::ranges::contiguous_range Values>
  void write(const std::string& name, const Values& values, std::vector<std::uint64_t> shape = {}) {
    using Item = std::ranges::range_value_t<Values>;
    write_values(name, detail::make_layout<Item>(), std::ranges::data(values), std::ranges::size(values),
                 std::move(shape));
  }
  /// Saves rows of equal width that the driver holds, as a 2-D dataset.
  void write(const std::string& name, const std::vector<Row>& rows);

  /// Sets an attribute of the file, such as a parameter of the run.
  void attribute(const std::string& name, const Attribute& value) { attribute("/", name, value); }
  /// Sets an attribute of a dataset that has been written.
  void attribute(const std::string& dataset, const std::string& name, const Attribute& value);

  /// Flushes the file and renames it to its path. No other call may follow.
  void commit();

 private:
  detail::PartTarget prepare_dataset(const std::string& name, std::size_t partition_count) const;
  void write_parts(const std::string& name, const detail::ValueLayout& item, bool has_rows,
                   const std::vector<detail::Hdf5Part>& parts);
  void write_values(const std::string& name, const detail::ValueLayout& item, const void* values, std::size_t count,
                    std::vector<std::uint64_t> shape);

  std::unique_ptr<hdf5::OutputFile> file_;
};

/// Saves the records as the one dataset of a new file. `spec` has the form `file.h5:/name`.
template <class T>
void save_as_hdf5(const Rdd<T>& records, const std::string& spec, const Hdf5OutputOptions& options = {},
                  CallSite site = {}) {
  const auto [path, name] = detail::parse_output_spec(spec);
  Hdf5Output output(path, options);
  output.write(name, records, site);
  output.commit();
}

}  // namespace rekindle
