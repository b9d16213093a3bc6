#pragma once

#include <type_traits>
#include <utility>

namespace rekindle::detail {

template <class Signature>
class FunctionRef;

/// A non-owning reference to a function object, for parameters: C++26's `std::function_ref`. It instantiates one small
/// function per type, where `std::function` instantiates about a dozen.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  FunctionRef(const F& function)
      : function_(&function), call_([](const void* erased, Args... arguments) -> Result {
          return (*static_cast<const F*>(erased))(static_cast<Args&&>(arguments)...);
        }) {}

  Result operator()(Args... arguments) const { return call_(function_, static_cast<Args&&>(arguments)...); }

 private:
  const void* function_;
  Result (*call_)(const void*, Args...);
};

}  // namespace rekindle::detail
