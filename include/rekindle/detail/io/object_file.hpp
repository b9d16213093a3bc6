#pragma once

#include <rekindle/detail/io/binary_io.hpp>
#include <rekindle/detail/operators/narrow.hpp>
#include <rekindle/detail/operators/save_parts.hpp>

namespace rekindle::detail {

/// The structure of a record type, as "pair<text,i32>". Types with equal signatures have the same encoding.
template <class T>
std::string make_type_signature(int depth = 0) {
  if (depth > 6) return "...";  // bounds the signature of a recursive type
  if constexpr (std::is_enum_v<T>) {
    return make_type_signature<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, bool>) {
    return "bool";
  } else if constexpr (shape<T> == Shape::scalar) {
    return (std::is_floating_point_v<T> ? "f" : std::is_signed_v<T> ? "i" : "u") + std::to_string(8 * value_bytes<T>);
  } else if constexpr (shape<T> == Shape::text) {
    return "text";
  } else if constexpr (shape<T> == Shape::vector) {
    return make_type_signature<Element<T>>(depth + 1) + "[]";
  } else if constexpr (shape<T> == Shape::array) {
    return make_type_signature<Element<T>>(depth) + "[" + std::to_string(sizeof(T) / sizeof(Element<T>)) + "]";
  } else if constexpr (shape<T> == Shape::optional) {
    return make_type_signature<typename T::value_type>(depth) + "?";
  } else if constexpr (shape<T> == Shape::tuple || shape<T> == Shape::fields) {
    std::string signature = is_instance<T, std::pair> ? "pair<" : TupleLike<T> ? "tuple<" : "struct<";
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (signature.append(I > 0 ? "," : "").append(make_type_signature<Field<T, I>>(depth)), ...);
    }(FieldIndices<T>{});
    return signature + ">";
  } else {
    return typeid(T).name();
  }
}

template <class T>
struct SaveObjects {
  /// Limits both the bytes and the records of a block, because a record may have 0 bytes.
  static constexpr std::size_t max_block_size = 256 << 10;
  static constexpr PartFormat format = PartFormat::objects;
  PartTarget target;

  Block materialize(Scope& scope) const {
    PartWriter file(*target.directory, scope.partition);
    ObjectWriter writer(file, make_type_signature<T>());
    Array<char> bytes;
    std::uint64_t record_count = 0;
    const auto flush_block = [&] {
      if (record_count > 0) writer.write_block({bytes.data(), bytes.size()}, std::exchange(record_count, 0));
      bytes.clear();
    };
    read_input<T>(scope).for_each([&](Arg<T> record) {
      const std::size_t offset = bytes.size();
      bytes.resize(offset + compute_encoded_size<T>(record));
      encode_into<T>(bytes.data() + offset, record);
      if (++record_count == max_block_size || bytes.size() >= max_block_size) flush_block();
    });
    flush_block();
    writer.finish();
    return finish_part(file, scope.partition, target);
  }
};

template <class T>
struct ObjectSource {
  using Record = T;
  static constexpr bool checks_input = true;
  std::vector<ObjectPartition> object_partitions;

  std::size_t partitions() const { return object_partitions.size(); }
  CursorPtr<T> open(std::size_t partition) const {
    return make_cursor<T>(
        [reader = std::make_unique<ObjectReader>(object_partitions[partition], make_type_signature<T>()),
         position = static_cast<const char*>(nullptr), remaining_count = std::uint64_t{0},
         views = Array<View<T>>()]() mutable {
          if (remaining_count == 0) {
            if (const auto block = reader->next()) {
              position = block->bytes.data();
              remaining_count = block->record_count;
            }
          }
          views.resize(std::min(remaining_count, Task::current()->batch_records));
          for (View<T>& view : std::span(views.data(), views.size())) view = decode<T>(position);
          remaining_count -= views.size();
          return views.span();
        });
  }
};

}  // namespace rekindle::detail
