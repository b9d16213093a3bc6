#pragma once

#include <optional>
#include <rekindle/detail/serialization/archive.hpp>
#include <span>

/// Support for Eigen's types, which are recognised by their members so that Eigen is not a dependency.
namespace rekindle::detail {

/// An `Eigen::Matrix` or `Eigen::Array`, of fixed or dynamic size.
template <class T>
concept EigenDense = requires(T& value) {
  requires std::is_same_v<typename T::PlainObject, T>;
  T::RowsAtCompileTime;
  { value.data() } -> std::same_as<typename T::Scalar*>;
};
template <class T>
concept EigenQuaternion = EigenDense<typename T::Coefficients> && sizeof(T) == sizeof(typename T::Coefficients) &&
                          requires(const T& value) { value.coeffs(); };
template <class T>
concept EigenTransform =
    EigenDense<typename T::MatrixType> && requires { T::HDim; } && sizeof(T) == sizeof(typename T::MatrixType);

/// The built-in `save` and `load` below do not accept this archive, so it finds only serializers that the user wrote.
struct ProbeArchive : OutputArchive {};

/// An Eigen type that owns its coefficients and has no user-defined serializer.
template <class T>
concept EigenValue = (EigenDense<T> || EigenQuaternion<T> || EigenTransform<T>) &&
                     !cereal::traits::is_output_serializable<T, ProbeArchive>::value;

/// The matrix or array that holds the coefficients of an `EigenValue`.
template <class T>
auto& get_eigen_matrix(T& value) {
  if constexpr (EigenDense<std::remove_const_t<T>>) {
    return value;
  } else if constexpr (EigenQuaternion<std::remove_const_t<T>>) {
    return value.coeffs();
  } else {
    return value.matrix();
  }
}

/// The coefficients of an `EigenValue`, in storage order.
template <class T>
auto get_eigen_coefficients(T& value) {
  auto& matrix = get_eigen_matrix(value);
  return std::span(matrix.data(), static_cast<std::size_t>(matrix.size()));
}

template <class T>
using EigenMatrix = std::remove_reference_t<decltype(get_eigen_matrix(std::declval<T&>()))>;

/// A fixed-size `EigenValue` whose bytes are exactly its coefficients.
template <class T>
concept PackedEigenValue = EigenValue<T> && std::is_arithmetic_v<typename T::Scalar> &&
                           value_bytes<typename T::Scalar> == sizeof(typename T::Scalar) &&
                           EigenMatrix<T>::SizeAtCompileTime > 0 &&
                           sizeof(T) == EigenMatrix<T>::SizeAtCompileTime * sizeof(typename T::Scalar);

/// Eigen aligns a type whose size is a multiple of 16 bytes to 8, 16, 32 or 64 bytes, depending on compiler options.
template <class T>
concept VectorizableEigenValue = PackedEigenValue<T> && sizeof(T) % 16 == 0;

/// The layout is the row and column counts, unless both are fixed, and then the coefficients.
template <std::same_as<OutputArchive> A, EigenValue T>
void save(A& archive, const T& value) {
  const auto& matrix = get_eigen_matrix(value);
  if constexpr (EigenMatrix<T>::SizeAtCompileTime < 0) {
    archive(static_cast<std::int64_t>(matrix.rows()), static_cast<std::int64_t>(matrix.cols()));
  }
  const auto coefficients = get_eigen_coefficients(value);
  if constexpr (std::is_arithmetic_v<typename T::Scalar> || Complex<typename T::Scalar>) {
    archive.template transfer_array<typename T::Scalar>(coefficients.data(), coefficients.size_bytes());
  } else {
    for (const auto& coefficient : coefficients) archive(coefficient);
  }
}

template <std::same_as<InputArchive> A, EigenValue T>
void load(A& archive, T& value) {
  if constexpr (EigenMatrix<T>::SizeAtCompileTime < 0) {
    std::int64_t row_count = 0;
    std::int64_t column_count = 0;
    archive(row_count, column_count);
    get_eigen_matrix(value).resize(row_count, column_count);
  }
  const auto coefficients = get_eigen_coefficients(value);
  if constexpr (std::is_arithmetic_v<typename T::Scalar> || Complex<typename T::Scalar>) {
    archive.transfer(static_cast<void*>(coefficients.data()), coefficients.size_bytes());
  } else {
    for (auto& coefficient : coefficients) archive(coefficient);
  }
}

/// An unevaluated expression, block or map, which refers to operands that it does not own.
template <class T>
concept EigenExpression = requires { T::RowsAtCompileTime; } && !std::is_default_constructible_v<T>;

template <class T>
inline constexpr bool has_eigen_expression = EigenExpression<T>;
template <template <class...> class Outer, class... Parts>
  requires(TupleLike<Outer<Parts...>> || is_instance<Outer<Parts...>, std::optional> ||
           is_instance<Outer<Parts...>, std::vector>)
inline constexpr bool has_eigen_expression<Outer<Parts...>> = (has_eigen_expression<std::remove_cvref_t<Parts>> || ...);
template <class T, std::size_t N>
inline constexpr bool has_eigen_expression<std::array<T, N>> = has_eigen_expression<T>;

/// Rejects an expression as a record, or as the result of a function of type F: its operands may be the function's
/// local variables. Those of `std::plus<>` and `std::multiplies<>` are the caller's arguments, which outlive the call.
template <class T, class F = void>
constexpr void require_evaluated() {
  static_assert(!has_eigen_expression<std::remove_cvref_t<T>> || std::is_same_v<F, std::plus<>> ||
                    std::is_same_v<F, std::multiplies<>>,
                "rekindle: an Eigen expression refers to its operands and would outlive them. Call .eval() on it, as "
                "in `return (a + b).eval();`, or declare the return type, as in `-> Eigen::Vector3d`");
}

}  // namespace rekindle::detail
