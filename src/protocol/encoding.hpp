#pragma once

#include <span>

#include "protocol/protocol.hpp"

namespace rekindle::detail {

class MessageReader;

/// Encodes values into the last fragment of a message. Large payloads become the preceding fragments.
class MessageWriter {
 public:
  void add(const Command& command);
  void add(const Reply& reply);
  void add(const Transfer& transfer);
  /// Appends the bytes of trivially copyable values.
  template <class... Values>
  void add_values(const Values&... values) {
    (add_bytes(&values, sizeof values), ...);
  }
  /// Appends the size and the bytes of an array of trivially copyable values.
  template <class Value>
  void add_array(std::span<const Value> values) {
    add_values(static_cast<std::uint32_t>(values.size()));
    add_bytes(values.data(), values.size_bytes());
  }
  /// Appends the unread content of `reader`. Copies the encoded bytes, and shares the large payloads.
  void add_content(const MessageReader& reader);
  /// The same with a length, for `MessageReader::take_nested`.
  void add_nested(const MessageReader& reader);
  /// Valid until the writer changes.
  MessageReader get_reader() const;

  std::size_t size_bytes() const { return encoded_.size() + attached_bytes_; }
  /// Leaves the writer empty.
  Message take_message();
  void clear();

 private:
  void add_bytes(const void* data, std::size_t size);
  template <class Variant>
  void add_variant(const Variant& variant);

  std::string encoded_;
  Message fragments_;
  std::size_t attached_bytes_ = 0;
};

/// Decodes what a `MessageWriter` has encoded, in the same order. The message must outlive it.
class MessageReader {
 public:
  explicit MessageReader(const Message& message)
      : MessageReader(std::span(message).first(message.size() - 1), message.back().view()) {}

  bool empty() const { return unread_.empty(); }
  Command take_command();
  /// Overwrites `reply`, which is quicker than constructing one for each of many.
  void take_reply(Reply& reply);
  Transfer take_transfer();
  template <class Value>
  Value take_value() {
    return load_unaligned<Value>(take_bytes(sizeof(Value)).data());
  }
  /// Replaces the elements of `values`.
  template <class Array>
  void take_array(Array& values) {
    values.resize(take_value<std::uint32_t>());
    const std::string_view bytes = take_bytes(values.size() * sizeof(values[0]));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
  }
  MessageReader take_nested() {
    const auto fragment_count = take_value<std::uint32_t>();
    const std::string_view bytes = take_bytes(take_value<std::uint64_t>());
    return {std::exchange(fragments_, fragments_.subspan(fragment_count)).first(fragment_count), bytes};
  }

 private:
  friend class MessageWriter;
  MessageReader(std::span<const SharedBytes> fragments, std::string_view bytes)
      : fragments_(fragments), unread_(bytes) {}
  std::string_view take_bytes(std::size_t size) { return std::exchange(unread_, unread_.substr(size)).substr(0, size); }
  template <class Variant>
  void take_variant(Variant& variant);

  std::span<const SharedBytes> fragments_;
  std::string_view unread_;
};

/// Returns a message that holds only `command`.
Message encode_command(const Command& command);

}  // namespace rekindle::detail
