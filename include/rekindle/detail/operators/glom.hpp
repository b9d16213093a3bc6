#pragma once

#include <rekindle/detail/operators/emitting.hpp>

namespace rekindle::detail {

/// Produces one record per partition: the vector of its records.
template <class T>
struct Glom {
  CursorPtr<std::vector<T>> open(Scope& scope) const {
    return make_emitting_cursor<std::vector<T>>(scope.task, [&scope](Emit<std::vector<T>>& emit) {
      if constexpr (FlatVector<std::vector<T>>) {
        const Block block = materialize_input<T>(scope);
        T* destination = emit.in_place(count_block_records(block)).data();
        for (auto input = read_block<T>(scope.task, block); !input.peek().empty();) {
          const auto batch = input.next_batch();
          destination = std::copy_n(batch.data(), batch.size(), destination);
        }
      } else {
        std::vector<T> records;
        read_input<T>(scope).for_each([&](Arg<T> record) { records.push_back(own<T>(record)); });
        emit(std::move(records));
      }
      return false;
    });
  }
};

}  // namespace rekindle::detail
