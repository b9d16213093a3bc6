#include "operations/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>

#include <rekindle/error.hpp>

namespace apps {
namespace {

bool is_ascii(std::string_view text) {
  constexpr std::size_t block_bytes = 32;
  if (text.size() < block_bytes) return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  std::uint64_t bits = 0;
  const auto add_block = [&](std::size_t offset) {
    std::array<std::uint64_t, block_bytes / sizeof bits> words;
    std::memcpy(words.data(), text.data() + offset, block_bytes);
    for (const std::uint64_t word : words) bits |= word;
  };
  // The last block overlaps the one before it, so that no loop over single bytes remains.
  const std::size_t last_offset = text.size() - block_bytes;
  for (std::size_t offset = 0; offset < last_offset; offset += block_bytes) add_block(offset);
  add_block(last_offset);
  return (bits & 0x8080808080808080) == 0;
}

/// The length of the UTF-8 sequence that starts the non-empty `text`, or 0 if it is invalid under RFC 3629.
std::size_t get_sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const std::size_t length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  const bool is_overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return is_overlong || is_surrogate || code > 0x10ffff ? 0 : length;
}

/// Returns `text` if it is valid UTF-8. Otherwise fills the empty `buffer` with a copy in which each invalid byte is
/// converted from Latin-1, and returns that.
std::string_view convert_to_utf8(std::string_view text, std::string& buffer) {
  if (is_ascii(text)) return text;
  std::size_t copied_bytes = 0;
  for (std::size_t offset = 0; offset < text.size();) {
    if (const std::size_t length = get_sequence_length(text.substr(offset))) {
      offset += length;
      continue;
    }
    const auto byte = static_cast<unsigned char>(text[offset]);
    buffer.append(text.substr(copied_bytes, offset - copied_bytes));
    buffer += static_cast<char>(0xc0 | byte >> 6);
    buffer += static_cast<char>(0x80 | (byte & 0x3f));
    copied_bytes = ++offset;
  }
  if (copied_bytes == 0) return text;
  return buffer.append(text.substr(copied_bytes));
}

/// Every match locks the expression's state cache, so threads that share one expression slow each other.
const RE2& get_thread_copy(const std::shared_ptr<const RE2>& shared) {
  struct Copy {
    std::shared_ptr<const RE2> original;
    std::unique_ptr<const RE2> regex;
  };
  constexpr std::size_t max_copies = 16;
  thread_local std::deque<Copy> copies;
  if (const auto found = std::ranges::find(copies, shared, &Copy::original); found != copies.end())
    return *found->regex;
  if (copies.size() == max_copies) copies.pop_back();
  return *copies.emplace_front(shared, std::make_unique<const RE2>(shared->pattern(), shared->options())).regex;
}

}  // namespace

Pattern::Pattern(std::string_view text, Syntax syntax) : syntax_(syntax) {
  std::string buffer;
  text_ = convert_to_utf8(text, buffer);
  if (syntax == Syntax::regex && text_.find_first_of("\\^$.|?*+()[]{}") != text_.npos) {
    regex_ = std::make_shared<const RE2>(text_, RE2::Quiet);
    if (!regex_->ok()) throw rekindle::InputError("bad pattern '" + text_ + "': " + regex_->error());
  }
  is_ascii_literal_ = !regex_ && is_ascii(text_);
}

bool Pattern::is_found_in_decoded(std::string_view line) const {
  std::string buffer;
  line = convert_to_utf8(line, buffer);
  return regex_ ? RE2::PartialMatch(line, get_thread_copy(regex_)) : rekindle::contains(line, text_);
}

}  // namespace apps
