#pragma once

#include <rekindle/detail/execution/node.hpp>
#include <rekindle/detail/memory/host_sharing.hpp>
#include <rekindle/function.hpp>
#include <rekindle/transient.hpp>

namespace rekindle {
namespace detail {

template <class T>
struct Value {
  T value;
};

/// A broadcast on a worker. Its large arrays are held once per host.
template <class T>
class OperatorFor<Value<T>> final : public Operator {
 public:
  static std::unique_ptr<Operator> create(std::string_view bytes) {
    auto instance = make_as<Operator, OperatorFor>();
    auto& self = static_cast<OperatorFor&>(*instance);
    const char* in = bytes.data();
    unpack_with_sharing(in, self.spec, self.mappings_);
    return instance;
  }
  inline static const std::uint32_t factory = register_factory(&create, typeid(Value<T>).name());

  Value<T> spec{};

 private:
  std::vector<SharedMapping> mappings_;  ///< destroyed before `spec`
};

/// The merge of zero or more of an accumulator's updates, for the driver, which does not know their type.
struct RunningTotal {
  virtual ~RunningTotal() = default;
  virtual std::unique_ptr<RunningTotal> clone() const = 0;
  virtual std::unique_ptr<RunningTotal> make_empty() const = 0;
  virtual void merge(std::string_view encoded_update) = 0;
  virtual void merge(const RunningTotal& other) = 0;
  /// Nothing if no update has been merged.
  virtual std::optional<std::string> encode() const = 0;
};
/// Returns the accumulator's id. The driver keeps its total as long as `owner` exists.
std::uint64_t register_accumulator(const DriverPtr& driver, std::weak_ptr<const void> owner,
                                   std::unique_ptr<RunningTotal> initial);
void add_to_accumulator(const DriverPtr& driver, std::uint64_t id, std::string encoded_update);
std::unique_ptr<RunningTotal> get_accumulator_total(const DriverPtr& driver, std::uint64_t id);

struct Append {
  template <class T>
  void operator()(std::vector<T>& elements, const std::vector<T>& appended) const {
    elements.insert(elements.end(), appended.begin(), appended.end());
  }
};

}  // namespace detail

/// A read-only value that each worker receives once. Pass it after a function, as a bound argument.
template <class T>
class Broadcast {
 public:
  Broadcast() = default;
  /// Use `Context::broadcast`.
  Broadcast(detail::DriverPtr driver, T value, CallSite site) {
    auto shared_value = std::make_shared<const detail::Value<T>>(detail::Value<T>{std::move(value)});
    node_ = detail::add_node({.name = "broadcast",
                              .site = site,
                              .code = detail::make_code(*shared_value),
                              .kind = detail::NodeKind::value,
                              .driver = std::move(driver)});
    value_ = {shared_value, &shared_value->value};
  }

  /// The value, on the driver or in a task.
  const T& value() const { return *value_; }
  /// As `value`.
  const T& operator*() const { return *value_; }
  /// Accesses a member of the value.
  const T* operator->() const { return value_.get(); }

  /// For serialization.
  void save(detail::OutputArchive& archive) const {
    if (!node_) throw Error("a broadcast can be sent only by the driver, and only after ctx.broadcast created it");
    detail::record_value_use(node_);
    if (!detail::omit_transient_value()) archive(node_->id);
  }
  /// For serialization.
  void load(detail::InputArchive& archive) {
    detail::NodeId id = 0;
    archive(id);
    if (detail::Task::current() == nullptr) throw Error("a broadcast cannot be part of a result or of saved state");
    const auto shared_value = detail::Task::current()->value(id);
    value_ = {shared_value, &static_cast<const detail::OperatorFor<detail::Value<T>>&>(*shared_value).spec.value};
  }

 private:
  detail::NodePtr node_;
  std::shared_ptr<const T> value_;
};

/// A total that tasks add to and the driver reads. Each partition of each operation counts once, however often it is
/// computed. Pass it after a function, as a bound argument. `Add` merges two totals and captures nothing.
template <class T, class Add = std::plus<>>
class Accumulator {
 public:
  Accumulator() = default;
  /// Use `Context::accumulator`.
  Accumulator(const detail::DriverPtr& driver, T initial, Add add = {})
      : merge_function_(make_merge_function(add)),
        owner_(std::make_shared<const detail::DriverPtr>(driver)),
        id_(detail::register_accumulator(driver, owner_,
                                         detail::make_as<detail::RunningTotal, Total>(
                                             std::optional<T>(std::in_place, std::move(initial)), merge_function_))) {}

  /// Adds `amount`, in a task or on the driver.
  void add(T amount) const {
    T* const total = find_subtotal();
    if (total == nullptr) return start_subtotal(std::move(amount));
    detail::fold_into(*total, merge_function_, std::move(amount));
  }
  /// As `add`.
  void operator+=(T amount) const { add(std::move(amount)); }

  /// The total of all jobs that have ended. Throws `Error` in a task.
  T value() const {
    if (!owner_) throw Error("only the driver can read an accumulator");
    return std::move(*static_cast<Total&>(*detail::get_accumulator_total(*owner_, id_)).value);
  }

  /// For serialization.
  void save(detail::OutputArchive& archive) const {
    if (!detail::omit_transient_value()) archive(id_);
    if constexpr (detail::FunctionPointer<Add>) archive(merge_function_.closure.address);
  }
  /// For serialization.
  void load(detail::InputArchive& archive) {
    archive(id_);
    if constexpr (detail::FunctionPointer<Add>) archive(merge_function_.closure.address);
  }

 protected:
  /// The current evaluation's subtotal, or null if the caller must call `start_subtotal`.
  T* find_subtotal() const {
    if (owner_) return nullptr;
    detail::Update* update = detail::recent_updates[id_ % detail::recent_updates.size()];
    if (update == nullptr || update->accumulator != id_) [[unlikely]] {
      update = detail::find_update(id_);
      if (update == nullptr) return nullptr;
    }
    ++update->additions;
    return &static_cast<Partial*>(update)->total;
  }
  [[gnu::noinline]] void start_subtotal(T first) const {
    if (owner_) return detail::add_to_accumulator(*owner_, id_, detail::to_bytes(first));
    detail::Task::current()->active->updates.push_back(std::make_unique<Partial>(id_, std::move(first)));
  }

 private:
  using MergeFunction = detail::Function<decltype(detail::add_overflow_check<T>(std::declval<Add>()))>;

  static MergeFunction make_merge_function([[maybe_unused]] Add add) {
    MergeFunction function{};
    if constexpr (detail::FunctionPointer<Add>) function.closure = detail::make_closure(add);
    return function;
  }

  struct Total final : detail::RunningTotal {
    Total(std::optional<T> start, MergeFunction function)
        : value(std::move(start)), merge_function(std::move(function)) {}
    std::unique_ptr<RunningTotal> clone() const override {
      return detail::make_as<RunningTotal, Total>(value, merge_function);
    }
    std::unique_ptr<RunningTotal> make_empty() const override {
      return detail::make_as<RunningTotal, Total>(std::optional<T>(), merge_function);
    }
    void merge(std::string_view encoded_update) override { add(detail::from_bytes<T>(encoded_update)); }
    void merge(const RunningTotal& other) override {
      if (const auto& amount = static_cast<const Total&>(other).value) add(*amount);
    }
    std::optional<std::string> encode() const override {
      return value ? std::optional(detail::to_bytes(*value)) : std::nullopt;
    }
    void add(T amount) {
      if (value) return detail::fold_into(*value, merge_function, std::move(amount));
      value.emplace(std::move(amount));
    }
    std::optional<T> value;
    MergeFunction merge_function;
  };
  struct Partial final : detail::Update {
    Partial(std::uint64_t id, T first) : total(std::move(first)) {
      accumulator = id;
      additions = 1;
    }
    std::string bytes() const override { return detail::to_bytes(total); }
    T total;
  };

  static_assert(std::is_empty_v<Add> || detail::FunctionPointer<Add>,
                "rekindle: an accumulator's function must capture nothing");
  MergeFunction merge_function_{};
  std::shared_ptr<const detail::DriverPtr> owner_;  ///< null on workers
  std::uint64_t id_ = 0;
};

/// Collects the elements passed to `add`, in partition order.
template <class T>
class CollectionAccumulator : public Accumulator<std::vector<T>, detail::Append> {
  using Base = Accumulator<std::vector<T>, detail::Append>;

 public:
  using Base::Base;
  /// Appends `element`.
  void add(T element) const {
    std::vector<T>* const elements = this->find_subtotal();
    if (elements == nullptr) return this->start_subtotal(std::vector<T>(1, std::move(element)));
    elements->push_back(std::move(element));
  }
  /// As `add`.
  void operator+=(T element) const { add(std::move(element)); }
};

}  // namespace rekindle
