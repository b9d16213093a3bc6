#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <rekindle/text.hpp>

namespace re2 {
class RE2;
}

namespace apps {

/// A search pattern, which is serialised as its text and compiled once per thread. In the pattern and in the lines, a
/// byte that is not part of a valid UTF-8 sequence represents the Latin-1 character of that value.
class Pattern {
 public:
  enum class Syntax { literal, regex };

  Pattern() = default;
  /// Throws `InputError` if `text` is a malformed regular expression.
  Pattern(std::string_view text, Syntax syntax);

  bool is_found_in(std::string_view line) const {
    return is_ascii_literal_ ? rekindle::contains(line, text_) : is_found_in_decoded(line);
  }

  template <class Archive>
  void save(Archive& archive) const {
    archive(text_, syntax_);
  }
  template <class Archive>
  void load(Archive& archive) {
    archive(text_, syntax_);
    *this = Pattern(text_, syntax_);
  }

 private:
  bool is_found_in_decoded(std::string_view line) const;

  std::string text_;  ///< valid UTF-8
  Syntax syntax_ = Syntax::literal;
  bool is_ascii_literal_ = true;
  std::shared_ptr<const re2::RE2> regex_;  ///< null if `text_` has no metacharacters
};

}  // namespace apps
