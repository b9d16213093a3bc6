#include "protocol/encoding.hpp"

#include <cassert>

#include "memory/buffer_pool.hpp"

namespace rekindle::detail {
namespace {

/// Copying a smaller payload is cheaper than sending it as a separate fragment.
constexpr std::size_t min_attached_bytes = 32 << 10;
constexpr std::size_t initial_capacity_bytes = 256;

auto get_payloads(auto& content) {
  if constexpr (requires { content.slices; }) {
    return std::span(content.slices);
  } else if constexpr (requires { content.result; }) {
    return std::span(content.result);
  } else if constexpr (requires { content.code; }) {
    return std::span(&content.code, 1);
  } else {
    return std::span<Payload>();
  }
}

}  // namespace

void MessageWriter::add_bytes(const void* data, std::size_t size) {
  if (encoded_.empty()) encoded_.reserve(initial_capacity_bytes);
  encoded_.append(static_cast<const char*>(data), size);
}

template <class Variant>
void MessageWriter::add_variant(const Variant& variant) {
  add_values(static_cast<std::uint8_t>(variant.index()));
  const auto write = [&](const auto& content) {
    pack(encoded_, content);
    for (const Payload& payload : get_payloads(content)) {
      if (payload.bytes.size < min_attached_bytes) {
        encoded_ += payload.bytes.view();
      } else {
        fragments_.push_back(payload.bytes);
        attached_bytes_ += payload.bytes.size;
      }
    }
  };
  std::visit(write, variant);
}

void MessageWriter::add(const Command& command) { add_variant(command); }
void MessageWriter::add(const Reply& reply) { add_variant(reply); }
void MessageWriter::add(const Transfer& transfer) { add_variant(transfer); }

void MessageWriter::add_content(const MessageReader& reader) {
  for (const SharedBytes& fragment : reader.fragments_) {
    fragments_.push_back(fragment);
    attached_bytes_ += fragment.size;
  }
  add_bytes(reader.unread_.data(), reader.unread_.size());
}

void MessageWriter::add_nested(const MessageReader& reader) {
  add_values(static_cast<std::uint32_t>(reader.fragments_.size()), std::uint64_t{reader.unread_.size()});
  add_content(reader);
}

MessageReader MessageWriter::get_reader() const { return {fragments_, encoded_}; }

void MessageWriter::clear() {
  encoded_.clear();
  fragments_.clear();
  attached_bytes_ = 0;
}

Message MessageWriter::take_message() {
  fragments_.push_back(SharedBytes::from(std::exchange(encoded_, {})));
  attached_bytes_ = 0;
  return std::exchange(fragments_, {});
}

template <class Variant>
void MessageReader::take_variant(Variant& variant) {
  assert(!empty());
  const char* input = unread_.data();
  const auto index = static_cast<unsigned char>(*input++);
  assert(index < std::variant_size_v<Variant>);
  const auto read = [&](auto& content) {
    unpack(input, content);
    for (Payload& payload : get_payloads(content)) {
      if (const std::size_t size = payload.bytes.size; size < min_attached_bytes) {
        const Buffer aligned = buffer_pool::allocate(size);
        std::memcpy(aligned.get(), std::exchange(input, input + size), size);
        payload.bytes.data = {aligned, aligned.get()};
      } else {
        assert(!fragments_.empty());
        payload.bytes = std::exchange(fragments_, fragments_.subspan(1)).front();
      }
    }
  };
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    ((index == I ? read(variant.index() == I ? *std::get_if<I>(&variant) : variant.template emplace<I>()) : void()),
     ...);
  }(std::make_index_sequence<std::variant_size_v<Variant>>{});
  unread_.remove_prefix(input - unread_.data());
}

Command MessageReader::take_command() {
  Command command;
  take_variant(command);
  return command;
}

void MessageReader::take_reply(Reply& reply) { take_variant(reply); }

Transfer MessageReader::take_transfer() {
  Transfer transfer;
  take_variant(transfer);
  return transfer;
}

Message encode_command(const Command& command) {
  MessageWriter writer;
  writer.add(command);
  return writer.take_message();
}

}  // namespace rekindle::detail
