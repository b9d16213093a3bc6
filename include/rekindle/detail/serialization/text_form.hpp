#pragma once

#include <charconv>
#include <rekindle/detail/serialization/keys.hpp>

namespace rekindle::detail {

struct StringWriter {
  std::string& text;
  void write(std::string_view bytes) { text += bytes; }
  void write(char byte) { text += byte; }
};

/// Writes strings verbatim, numbers in their shortest round-trip form, and members and elements separated by tabs.
/// A type without a text form is a compile error if `Required`, else a question mark.
template <class T, bool Required = true, class Out, class X>
void write_as_text(Out& out, const X& value) {
  if constexpr (shape<T> == Shape::text || std::is_same_v<T, char>) {
    out.write(value);
  } else if constexpr (shape<T> == Shape::scalar) {
    std::array<char, 64> digits;
    if constexpr (std::is_enum_v<T>) {
      const auto promoted = +static_cast<std::underlying_type_t<T>>(value);
      write_as_text<std::remove_const_t<decltype(promoted)>, Required>(out, promoted);
    } else if constexpr (std::is_same_v<T, bool>) {
      out.write(value ? '1' : '0');
    } else {
      out.write({digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr});
    }
  } else if constexpr (shape<T> == Shape::optional) {
    if (value) write_as_text<typename T::value_type, Required>(out, *value);
  } else if constexpr (Composite<T>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      [[maybe_unused]] const auto write_separator = [&](std::size_t index) {
        if (index > 0) out.write('\t');
      };
      ((write_separator(I), write_as_text<Field<T, I>, Required>(out, std::get<I>(tie_fields(value)))), ...);
    }(FieldIndices<T>{});
  } else if constexpr (EigenValue<T>) {
    const auto& matrix = get_eigen_matrix(value);
    for (std::ptrdiff_t index = 0; index < matrix.size(); ++index) {
      if (index > 0) out.write('\t');
      write_as_text<typename T::Scalar, Required>(out, matrix(index / matrix.cols(), index % matrix.cols()));
    }
  } else if constexpr (!Sequence<T>) {
    static_assert(!Required, "rekindle: this type has no text form; map it to a string first");
    out.write('?');
  } else {
    for (std::size_t i = 0; i < std::size(value); ++i) {
      if (i > 0) out.write('\t');
      write_as_text<Element<T>, Required>(out, value[i]);
    }
  }
}

}  // namespace rekindle::detail
