#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace rekindle {

/// Indices along one axis, as `begin:end:step` in NumPy. An `end` beyond the axis is clamped to its length.
struct AxisSlice {
  std::uint64_t begin = 0;                                        ///< the first index
  std::uint64_t end = std::numeric_limits<std::uint64_t>::max();  ///< exclusive
  std::uint64_t step = 1;                                         ///< must not be 0
};

/// Options of `read_hdf5`.
struct Hdf5Options {
  /// Fields of a compound dataset, with dots for nested ones. For a struct: the field that each member is read from.
  std::vector<std::string> fields;
  /// A hyperslab: one slice for each leading axis. The first slice spans all the files of a glob.
  std::vector<AxisSlice> slab;
  /// Ignore `_FillValue`, `scale_factor`, `units` and the other CF attributes.
  bool raw = false;
  /// The number of partitions; 0 derives it from the size of the data.
  std::size_t partitions = 0;
  /// Read an integer that the floating-point type cannot hold as the nearest value. Otherwise it is an `InputError`.
  bool round_integers = false;
};

/// The value of an HDF5 attribute: one or several numbers or strings. Accessors throw `InputError` on a mismatch.
class Attribute {
 public:
  /// The possible types of the values.
  using Values = std::variant<std::vector<std::int64_t>, std::vector<std::uint64_t>, std::vector<double>,
                              std::vector<std::string>>;

  /// An array or, if `is_scalar` is set, a scalar whose value is the only element of `values`.
  Attribute(Values values, bool is_scalar) : values_(std::move(values)), is_scalar_(is_scalar) {}
  /// A scalar number.
  template <class T>
    requires std::is_arithmetic_v<T>
  Attribute(T number) : Attribute(std::vector<Widened<T>>{static_cast<Widened<T>>(number)}, true) {}
  /// An array of numbers.
  template <class T>
    requires std::is_arithmetic_v<T>
  Attribute(const std::vector<T>& numbers)
      : Attribute(std::vector<Widened<T>>(numbers.begin(), numbers.end()), false) {}
  /// A scalar string.
  template <std::convertible_to<std::string_view> T>
  Attribute(const T& text) : Attribute(std::vector<std::string>{std::string(std::string_view(text))}, true) {}
  /// An array of strings.
  Attribute(std::vector<std::string> texts) : Attribute(std::move(texts), false) {}

  /// The only value, which must be a number that a double represents exactly.
  double get_number() const;
  /// The only value, which must be an integer in the range of `std::int64_t`.
  std::int64_t get_integer() const;
  /// The only value, which must be a string.
  const std::string& get_text() const;
  /// All values, which must be numbers that a double represents exactly.
  std::vector<double> get_numbers() const;

  /// All values, in the widest type of their kind.
  const Values& get_values() const { return values_; }
  /// Whether the attribute has a scalar dataspace, as opposed to an array of any length.
  bool is_scalar() const { return is_scalar_; }

 private:
  template <class T>
  using Widened = std::conditional_t<std::is_floating_point_v<T>, double,
                                     std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>;
  Values values_;
  bool is_scalar_;
};

/// The metadata of a dataset or group.
struct Hdf5Info {
  std::vector<std::uint64_t> shape;             ///< empty for a group or a scalar
  std::vector<std::uint64_t> chunk_shape;       ///< empty unless chunked
  std::vector<std::string> fields;              ///< of a compound dataset
  std::map<std::string, Attribute> attributes;  ///< those that hold numbers or strings
};

/// Inspects `file.h5:/dataset`, `file.h5:/group` or the root of `file.h5`; for a glob, its first file. Runs no job.
Hdf5Info describe_hdf5(const std::string& spec);

namespace detail {

/// The layout of a value in memory or in a file: an item, or an array of items of the given shape.
struct ValueLayout {
  enum class Kind : std::uint8_t {
    signed_integer,
    unsigned_integer,
    floating,
    boolean,
    fixed_text,
    space_padded_text,
    text_pointer,
    text_view,
    record,
    unsupported
  };

  Kind kind = Kind::unsupported;
  std::size_t item_bytes = 0;
  bool swapped = false;  ///< the byte order is not the machine's
  std::vector<std::uint64_t> shape;
  std::vector<ValueLayout> members;
  std::string name;        ///< in the enclosing record
  std::size_t offset = 0;  ///< in the enclosing record
};

}  // namespace detail
}  // namespace rekindle
