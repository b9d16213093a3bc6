// Checks random graphs of operators against a sequential model. Usage: test-random_graphs FIRST_SEED END_SEED
// For each seed it prints a digest of what the model does not specify: record order, partitions, draws and rounding.
// The graph grows in a loop. With --checkpoint-dir, STOP_EVERY=N stops the program in every Nth iteration that it runs.
#include <csignal>
#include <numeric>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;
using Pair = std::pair<Int, Int>;
using Pairs = rk::Rdd<Pair>;
using Model = std::vector<Pair>;
using Values = std::vector<Int>;

/// Small enough that whole records repeat.
constexpr Int value_limit = 101;
constexpr std::size_t record_limit = 30'000;

constexpr auto add = [](Int a, Int b) { return (a + b) % value_limit; };
/// Depends on the order of its arguments.
constexpr auto hash_combine = [](Int a, Int b) { return (31 * a + b + 1) % value_limit; };
constexpr auto hash_values = [](auto&& values) {
  Int total = 0;
  for (const auto value : values)
    total = hash_combine(total, static_cast<Int>(std::make_unsigned_t<decltype(value)>(value)));
  return total;
};
constexpr auto hash_join_values = [](const auto& sides) {
  return hash_combine(std::optional<Int>(sides.first).value_or(50), std::optional<Int>(sides.second).value_or(60));
};

struct ByRemainder {
  std::size_t count;
  std::size_t partitions() const { return count; }
  std::size_t operator()(Int key) const { return key % count; }
};

/// An RDD and the records that it must have: in that order if `is_ordered`.
struct Node {
  Pairs rdd;
  Model model;
  bool is_ordered = false;
  /// Whether it adds its values to the graph's accumulator.
  bool is_counted = false;
};

/// The loop state.
struct GraphState {
  std::vector<Node> nodes;
  Int step = 0;
  /// The expected value of the accumulator once every counted node has been evaluated.
  Int expected_total = 0;
};

void stop_if_due() {
  static const char* const interval = std::getenv("STOP_EVERY");
  static int iteration_count = 0;
  if (interval != nullptr && ++iteration_count == std::stoi(interval)) std::raise(SIGUSR1);
}

Model sort_model(Model model) {
  std::ranges::sort(model);
  return model;
}

Model map_model(Model model, const std::function<Pair(Pair)>& function) {
  for (Pair& pair : model) pair = function(pair);
  return model;
}

Model filter_model(Model model, const std::function<bool(Pair)>& keep) {
  std::erase_if(model, std::not_fn(keep));
  return model;
}

Model remove_duplicates(const Model& model) {
  const std::set<Pair> unique(model.begin(), model.end());
  return {unique.begin(), unique.end()};
}

std::map<Int, Values> group_model(const Model& model) {
  std::map<Int, Values> groups;
  for (const auto& [key, value] : model) groups[key].push_back(value);
  return groups;
}

Model summarize_by_key(const Model& model, const std::function<Int(const Values&)>& summarize) {
  Model result;
  for (const auto& [key, values] : group_model(model)) result.emplace_back(key, summarize(values));
  return result;
}

Int sum_values(const Values& values) { return std::accumulate(values.begin(), values.end(), Int{0}, add); }

/// Returns early once the result has more than `record_limit` records.
Model join_models(const Model& left, const Model& right, bool keep_left, bool keep_right) {
  const auto lefts = group_model(left);
  auto rights = group_model(right);
  Model result;
  const auto emit = [&](Int key, std::optional<Int> a, std::optional<Int> b) {
    result.emplace_back(key, hash_join_values(std::pair(a, b)));
  };
  for (const auto& [key, value] : left) {
    if (keep_left && rights[key].empty()) emit(key, value, {});
    for (const Int match : rights[key]) emit(key, value, match);
    if (result.size() > record_limit) return result;
  }
  for (const auto& [key, value] : right) {
    if (keep_right && !lefts.contains(key)) emit(key, {}, value);
  }
  return result;
}

class Graph {
 public:
  Graph(rk::Context& ctx, std::uint64_t seed) : ctx_(ctx), seed_(seed), random_(seed) {}

  std::uint64_t run() {
    for (Int i = 1 + draw_below(3); i > 0; --i)
      nodes_.push_back(draw_below(3) == 0 ? count_values(make_source()) : make_source());
    const Int step_count = 4 + draw_below(20);
    state_ = ctx_.iterate("grow", std::move(state_), [&](GraphState& state) {
      stop_if_due();
      state_ = std::move(state);
      add_random_node();
      state = std::exchange(state_, {});
      return state.step < step_count;
    });
    random_ = rk::Random(seed_, step_count + 1);
    for (; !nodes_.empty(); nodes_.pop_back()) check_node(nodes_.back());
    if (total_.value() != state_.expected_total)
      throw rk::Error("seed " + std::to_string(seed_) + ": the accumulator differs from the model");
    return digest_;
  }

 private:
  void add_random_node() {
    random_ = rk::Random(seed_, ++state_.step);
    Node derived = derive_node();
    if (derived.model.size() <= record_limit && derived.rdd.get_num_partitions() <= 60)
      nodes_.push_back(draw_below(4) == 0 ? count_values(derived) : std::move(derived));
    perturb_storage();
  }

  Node count_values(const Node& node) {
    const auto count = [](Int value, const rk::Accumulator<Int>& total) {
      total.add(value);
      return value;
    };
    for (const auto& [key, value] : node.model) state_.expected_total += value;
    return {node.rdd.map_values(count, total_), node.model, node.is_ordered, true};
  }

  Int draw_below(std::size_t bound) { return static_cast<Int>(random_.uniform_integer(bound)); }
  Int draw_key_limit() { return std::array<Int, 4>{1, 7, 100, 5000}[draw_below(4)]; }
  Int draw_partition_count() { return 1 + draw_below(9); }

  /// Recent nodes are more probable, which makes graphs deep, and any may be picked again, which shares parents.
  const Node& pick_node() { return nodes_[draw_below(2) == 0 ? nodes_.size() - 1 : draw_below(nodes_.size())]; }

  rk::Partitioner<Int> draw_partitioner() {
    switch (draw_below(4)) {
      case 0: return draw_partition_count();
      case 1: return ByRemainder{static_cast<std::size_t>(2 + draw_below(2))};
      case 2: return pick_node().rdd.partitioner().value_or(rk::Partitioner<Int>());
      default: return {};
    }
  }

  Node make_source() {
    if (draw_below(20) == 0) return {ctx_.empty_rdd<Pair>(), {}, true};
    const Int size = draw_below(seed_ % 16 == 0 ? 8000 : draw_below(3) == 0 ? 4 : 200);
    const auto make_record = [keys = draw_key_limit(), stream = random_()](Int i) {
      rk::Random random(i, stream);
      const auto key = random.uniform_integer(keys);
      return Pair(key, random.uniform_integer(value_limit));
    };
    Model model(size);
    for (Int i = 0; i < size; ++i) model[i] = make_record(i);
    const Int count = draw_partition_count();
    return {draw_below(2) == 0 ? ctx_.parallelize(model, count) : ctx_.range(0, size, 1, count).map(make_record), model,
            true};
  }

  Node derive_node() {
    const Node& a = pick_node();
    const Node& b = pick_node();
    switch (draw_below(6)) {
      case 0: return derive_per_record(a);
      case 1: return derive_repartitioned(a, b);
      case 2: return derive_by_position(ensure_ordered(a));
      case 3: return derive_by_key(a);
      case 4: return derive_set_operation(a, b);
      default: return derive_join(a, b);
    }
  }

  static Node ensure_ordered(const Node& a) { return a.is_ordered ? a : Node{a.rdd.sort(), sort_model(a.model), true}; }

  Node derive_per_record(const Node& a) {
    const auto rekey = [keys = draw_key_limit()](Pair pair) {
      return Pair((pair.first * 31 + pair.second) % keys, pair.second);
    };
    const auto keep = [step = 1 + draw_below(4)](Pair pair) { return pair.second % step != 0; };
    switch (draw_below(5)) {
      case 0: return {a.rdd.map(rekey), map_model(a.model, rekey), a.is_ordered};
      case 1: return {a.rdd.filter(keep), filter_model(a.model, keep), a.is_ordered};
      case 2:
        return {a.rdd.map_values(hash_combine, 5),
                map_model(a.model, [](Pair p) { return Pair(p.first, hash_combine(p.second, 5)); }), a.is_ordered};
      case 3: {
        const auto repeat = [](rk::Records<Pair>& records, rk::Emit<Pair>& emit) {
          for (const Pair& pair : records) {
            emit(pair);
            emit(pair);
          }
        };
        Model model;
        for (const Pair& pair : a.model) model.insert(model.end(), 2, pair);
        return {a.rdd.map_partitions<Pair>(repeat, rk::preserves_partitioning), model, a.is_ordered};
      }
      default: {
        Model model;
        for (const Pair& pair : a.model) model.insert(model.end(), pair.second % 4, pair);
        return {a.rdd.flat_map([](Pair pair) { return Model(pair.second % 4, pair); }), model, a.is_ordered};
      }
    }
  }

  Node derive_repartitioned(const Node& a, const Node& b) {
    const Int count = draw_partition_count();
    switch (draw_below(8)) {
      case 0: return {a.rdd.coalesce(count), a.model, a.is_ordered};
      case 1: return {a.rdd.repartition(count), a.model};
      case 2: return {a.rdd.partition_by(draw_partitioner()), a.model};
      case 3: return {a.rdd.repartition_and_sort_within_partitions(draw_partitioner()), a.model};
      case 4: return {ctx_.union_all(a.rdd.random_split({1, 2}, random_())), a.model};
      case 5: {
        const bool ascending = draw_below(2) == 0;
        Model model = a.model;
        std::ranges::stable_sort(model, {}, [&](Pair pair) { return ascending ? pair.first : -pair.first; });
        return {a.rdd.sort_by_key(ascending, count), model, a.is_ordered};
      }
      default: {
        Node both{a.rdd.union_with(b.rdd), a.model};
        both.model.insert(both.model.end(), b.model.begin(), b.model.end());
        both.is_ordered = a.is_ordered && b.is_ordered && !both.rdd.partitioner();
        return both;
      }
    }
  }

  Node derive_by_position(const Node& a) {
    const Model& in = a.model;
    Model model;
    switch (draw_below(4)) {
      case 0:
        for (Int i = 0; i < std::ssize(in); ++i) model.emplace_back(i, in[i].second);
        return {a.rdd.zip_with_index().map([](auto entry) { return Pair(entry.second, entry.first.second); }), model,
                true};
      case 1:
        for (const auto& [key, value] : in)
          model.emplace_back(key, add(model.empty() ? 0 : model.back().second, value));
        return {a.rdd.keys().zip(a.rdd.values().prefix_sum(add)), model, true};
      case 2: {
        const Int size = 1 + draw_below(6);
        const Int step = 1 + draw_below(7);
        for (Int i = 0; i + size <= std::ssize(in); i += step) model.emplace_back(in[i].first, in[i + size - 1].second);
        const auto get_window_ends = [](rk::Span<Pair> window) {
          return Pair(window.front().first, window.back().second);
        };
        return {a.rdd.sliding(size, step).map(get_window_ends), model, true};
      }
      default: return derive_order_dependent(a);
    }
  }

  Node derive_order_dependent(const Node& a) {
    const auto partitioner = draw_partitioner();
    switch (draw_below(3)) {
      case 0: return {a.rdd.group_by_key(partitioner).map_values(hash_values), summarize_by_key(a.model, hash_values)};
      case 1:
        return {a.rdd.map_groups([](Int, rk::Records<Int>& values) { return hash_values(values); }, partitioner),
                summarize_by_key(a.model, hash_values)};
      default: {
        // Text, whose views point into batches and pages, as both key and value.
        const auto to_text = [](Pair pair) {
          return std::pair(std::to_string(pair.first), std::string(1, char(pair.second)));
        };
        const auto from_text = [](auto entry) { return Pair(std::stoll(entry.first), hash_values(entry.second)); };
        return {a.rdd.map(to_text).reduce_by_key(std::plus()).map(from_text), summarize_by_key(a.model, hash_values)};
      }
    }
  }

  Node derive_by_key(const Node& a) {
    const Model totals = summarize_by_key(a.model, sum_values);
    if (draw_below(4) != 0) return {a.rdd.reduce_by_key(add, draw_partitioner()), totals};
    const Int size = (totals.empty() ? 0 : totals.back().first + 1) + draw_below(3);
    Model model;
    for (Int i = 0; i < size; ++i) model.emplace_back(i, 9);
    for (const Pair& pair : totals) model[pair.first] = pair;
    const Int count = draw_partition_count();
    return {ctx_.range(0, size, 1, count).zip(a.rdd.reduce_to_index(size, add, 9, count)), model, true};
  }

  Node derive_set_operation(const Node& a, const Node& b) {
    const std::set<Pair> others(b.model.begin(), b.model.end());
    const auto in_both = [&](Pair pair) { return others.contains(pair); };
    const auto keys = group_model(b.model);
    switch (draw_below(5)) {
      case 0: return {a.rdd.distinct(), remove_duplicates(a.model)};
      case 1: return {a.rdd.intersection(b.rdd), remove_duplicates(filter_model(a.model, in_both))};
      case 2: return {a.rdd.subtract(b.rdd), filter_model(a.model, std::not_fn(in_both))};
      case 3:
        return {a.rdd.subtract_by_key(b.rdd, draw_partitioner()),
                filter_model(a.model, [&](Pair p) { return !keys.contains(p.first); })};
      default: {
        if (a.model.size() * b.model.size() > record_limit / 10) return a;
        const auto cross = [](auto both) { return Pair(both.first.first, both.second.second); };
        Model model;
        for (const Pair& left : a.model) {
          for (const Pair& right : b.model) model.push_back(cross(std::pair(left, right)));
        }
        return {a.rdd.cartesian(b.rdd).map(cross), model};
      }
    }
  }

  Node derive_join(const Node& a, const Node& b) {
    const auto partitioner = draw_partitioner();
    const auto model = [&](bool left, bool right) { return join_models(a.model, b.model, left, right); };
    switch (draw_below(5)) {
      case 0: return {a.rdd.join(b.rdd, partitioner).map_values(hash_join_values), model(false, false)};
      case 1: return {a.rdd.left_outer_join(b.rdd, partitioner).map_values(hash_join_values), model(true, false)};
      case 2: return {a.rdd.right_outer_join(b.rdd, partitioner).map_values(hash_join_values), model(false, true)};
      case 3: return {a.rdd.full_outer_join(b.rdd, partitioner).map_values(hash_join_values), model(true, true)};
      default: {
        const auto totals = [](const std::pair<Values, Values>& sides) {
          return hash_combine(sum_values(sides.first), sum_values(sides.second));
        };
        std::map<Int, std::pair<Values, Values>> groups;
        for (const auto& [key, value] : a.model) groups[key].first.push_back(value);
        for (const auto& [key, value] : b.model) groups[key].second.push_back(value);
        Node grouped{a.rdd.cogroup(b.rdd, partitioner).map_values(totals), {}};
        for (const auto& [key, sides] : groups) grouped.model.emplace_back(key, totals(sides));
        return grouped;
      }
    }
  }

  /// Applies an operation that must change no result: persisting, freeing, dropping a handle, and computing all or part
  /// of a node early.
  void perturb_storage() {
    const Node& node = pick_node();
    switch (draw_below(13)) {
      case 0:
      case 1: node.rdd.unpersist().persist(static_cast<rk::StorageLevel>(draw_below(5))); break;
      case 2: node.rdd.clean_shuffle_dependencies(); break;
      case 3: require_match(node, node.rdd.count() == node.model.size(), "count"); break;
      case 4: require_match(node, node.rdd.is_empty() == node.model.empty(), "is_empty"); break;
      case 5:
      case 6:
        if (nodes_.size() > 1) drop_node(nodes_.begin() + draw_below(nodes_.size() - 1));
        break;
      case 7:
        // Spark's idiom: cache the newest RDD, compute it, and unpersist the others.
        nodes_.back().rdd.unpersist().cache().count();
        for (const Node& older : std::span(nodes_).first(nodes_.size() - 1)) older.rdd.unpersist();
        break;
      default: break;
    }
  }

  void drop_node(std::vector<Node>::iterator node) {
    if (node->is_counted) node->rdd.count();
    nodes_.erase(node);
  }

  void check_node(const Node& node) {
    Model records;
    for (const Model& partition : node.rdd.glom().collect()) {
      records.insert(records.end(), partition.begin(), partition.end());
      update_digest(partition);
    }
    require_match(node, node.is_ordered ? records == node.model : sort_model(records) == sort_model(node.model),
                  "the records");
    if (draw_below(3) != 0) return;
    const Int key = records.empty() ? 0 : records[draw_below(records.size())].first;
    require_match(node, node.rdd.lookup(key) == group_model(records)[key], "lookup");
    records.resize(draw_below(records.size() + 1));
    require_match(node, node.rdd.take(std::ssize(records)) == records, "take");
    update_digest(node.rdd.sample(true, 0.7, seed_).take_sample(false, 5, seed_));
    const auto inverses = node.rdd.map_values([](Int value) { return 1 / static_cast<double>(value + 3); });
    const auto sums = inverses.reduce_by_key(std::plus()).values();
    update_digest({{std::bit_cast<Int>(sums.sum()), std::bit_cast<Int>(inverses.values().variance())}});
  }

  void update_digest(const Model& records) {
    for (const auto& [key, value] : records) digest_ = (std::rotl(digest_, 7) + key) * 1'000'003 + value;
    digest_ = digest_ * 31 + records.size();
  }

  void require_match(const Node& node, bool matches_model, const std::string& subject) const {
    if (matches_model) return;
    throw rk::Error("seed " + std::to_string(seed_) + ": the result differs from the model in " + subject + " of\n" +
                    node.rdd.to_debug_string());
  }

  rk::Context& ctx_;
  std::uint64_t seed_;
  rk::Random random_;
  rk::Accumulator<Int> total_ = ctx_.long_accumulator();
  GraphState state_;
  std::vector<Node>& nodes_ = state_.nodes;
  std::uint64_t digest_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  return rk::run(argc, argv, [](rk::Context& ctx) {
    for (auto seed = std::stoull(ctx.args().at(0)); seed < std::stoull(ctx.args().at(1)); ++seed) {
      std::cout << seed << ' ' << Graph(ctx, seed).run() << '\n';
    }
    std::cerr << "spilled " << ctx.metrics().spilled_bytes << " lost " << ctx.recovery().ranks_lost << '\n';
  });
}
