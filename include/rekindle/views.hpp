#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rekindle {

/// The view of a `std::string` in a record. It is valid until the function that receives it returns, and converts to an
/// owning string implicitly.
class Text : public std::string_view {
 public:
  using std::string_view::string_view;
  /// An empty view.
  constexpr Text() = default;
  /// A view of the same characters as `text`.
  constexpr Text(std::string_view text) : std::string_view(text) {}
  /// A view of `text`, which must outlive it.
  Text(const std::string& text) : std::string_view(text) {}
  /// Returns an owning copy.
  operator std::string() const { return {data(), size()}; }

  /// \name Concatenation, as for `std::string`
  /// \{
  friend std::string operator+(std::string left, Text right) { return std::move(left.append(right)); }
  friend std::string operator+(const char* left, Text right) { return std::string(left).append(right); }
  friend std::string operator+(char left, Text right) { return std::string(1, left).append(right); }
  template <class Right>
    requires requires(std::string text, const Right& right) { text += right; }
  friend std::string operator+(const Text& left, const Right& right) {
    std::string text = left;
    text += right;
    return text;
  }
  /// \}
};

/// The view of a `std::vector` of plain data in a record. Its lifetime is that of a `Text`.
template <class T>
class Span : public std::span<const T> {
 public:
  using std::span<const T>::span;
  /// An empty view.
  constexpr Span() = default;
  /// A view of the same elements as `items`.
  constexpr Span(std::span<const T> items) : std::span<const T>(items) {}
  /// A view of `items`, which must outlive it.
  Span(const std::vector<T>& items) : std::span<const T>(items) {}
  /// Returns an owning copy.
  operator std::vector<T>() const { return {this->begin(), this->end()}; }

  /// Compares the elements.
  friend bool operator==(Span left, Span right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }
};

/// A row of a matrix whose width is known only at run time.
using Row = std::vector<double>;
/// The view of a `Row`.
using RowView = Span<double>;

}  // namespace rekindle

/// Hashes a `Text` as a `std::string_view`.
template <>
struct std::hash<rekindle::Text> : std::hash<std::string_view> {};
/// The iterators of a `Span` may outlive it.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<rekindle::Span<T>> = true;
