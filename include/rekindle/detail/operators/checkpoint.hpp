#pragma once

#include <rekindle/detail/execution/checkpoint.hpp>
#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/serialization/format_1_keys.hpp>

// The operators that write and read the partitions of a checkpoint.
namespace rekindle::detail {

/// The functions through which an untyped operator reads and writes records.
struct RecordCodec {
  OpenBlock open;
  WriteBatch write;
};

/// The operators are independent of the record type. Only their factories, which supply the codec, are templates.
Code encode_checkpoint_writer(std::uint32_t factory, const PartTarget& target);
Code encode_checkpoint_reader(std::uint32_t factory, const SavedParts& parts);
std::unique_ptr<Operator> create_checkpoint_writer(std::string_view bytes, RecordCodec codec);
std::unique_ptr<Operator> create_checkpoint_reader(std::string_view bytes, RecordCodec codec);

template <class T>
struct WriteCheckpoint {
  static std::unique_ptr<Operator> create(std::string_view bytes) {
    return create_checkpoint_writer(bytes, {open_block<T>, write_batch<T>});
  }
  inline static const std::uint32_t factory = register_factory(&create, typeid(WriteCheckpoint).name());
  static Code encode(const PartTarget& target) { return encode_checkpoint_writer(factory, target); }
};

template <class T>
struct ReadCheckpoint {
  static std::unique_ptr<Operator> create(std::string_view bytes) {
    return create_checkpoint_reader(bytes, {open_block<T>, write_batch<T>});
  }
  inline static const std::uint32_t factory = register_factory(&create, typeid(ReadCheckpoint).name());
  static Code encode(const SavedParts& parts) { return encode_checkpoint_reader(factory, parts); }
};

template <class T>
RecordFormat make_record_format() {
  return {typeid(T).name(), WriteCheckpoint<T>::encode, ReadCheckpoint<T>::encode, is_partitioned_as_in_format_1<T>};
}

}  // namespace rekindle::detail
