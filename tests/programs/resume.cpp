// Programs whose resumed runs must equal uninterrupted ones, or be rejected. The first argument names one.
// Their parameters are environment variables, which are not part of a job's identity by themselves.
#include <dlfcn.h>

#include <barrier>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <rekindle/hdf5.hpp>
#include <rekindle/rekindle.hpp>
#include <thread>

namespace rk = rekindle;

namespace {

constexpr int iteration_count = 6;

int get_parameter(const char* name, int default_value) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : default_value;
}

struct State {
  rk::Rdd<double> values;
  int iteration = 0;
};

constexpr auto multiply = [](double value, double factor) { return value * factor; };

rk::Rdd<double> make_values(rk::Context& ctx) {
  return ctx.range(1, 11, 1, 3).map([](std::int64_t number) { return static_cast<double>(number); });
}

/// Raises SIGUSR1 in iteration STOP_AT, counted from 0, and SIGKILL at the end of iteration KILL_AT.
rk::Rdd<double> run_loop(rk::Context& ctx, const rk::Rdd<double>& start,
                         const std::function<rk::Rdd<double>(const State&)>& step) {
  const auto body = [&](State& state) {
    if (state.iteration == get_parameter("STOP_AT", -1)) std::raise(SIGUSR1);
    state.values = step(state).cache();
    state.values.count();
    if (state.iteration == get_parameter("KILL_AT", -1)) std::raise(SIGKILL);
    return ++state.iteration < iteration_count;
  };
  return ctx.iterate("loop", State{start}, body).values;
}

/// Each parameter reaches the result through a different mechanism.
void run_parameters(rk::Context& ctx) {
  std::vector<rk::Broadcast<double>> pair;
  for (const int value : {get_parameter("BROADCAST", 3), get_parameter("DIVISOR", 2)})
    pair.push_back(ctx.broadcast(static_cast<double>(value)));
  const auto side = make_values(ctx).map(multiply, get_parameter("SIDE", 1) * 1.0);
  const auto start = make_values(ctx).map(multiply, get_parameter("START", 1) * 1.0);
  const rk::Transient<int> unused_hint = get_parameter("HINT", 0);
  const auto step = [&](const State& state) {
    const auto scale = [](double value, const auto& factor, const auto& divisor, const auto&) {
      return value * *factor / *divisor;
    };
    // The closure has padding, a constant and a value that varies.
    const auto shift = [flag = true, offset = get_parameter("BODY", 0) * 1.0, index = state.iteration](double value) {
      return flag ? value + offset + index : value;
    };
    const double schedule = state.iteration < 3 ? 1 : 2;
    const auto scaled = state.values.map(scale, pair[0], pair[1], unused_hint).map(shift).map(multiply, schedule);
    return scaled.zip(side).map([](auto both) { return both.first + both.second; });
  };
  std::cout << run_loop(ctx, start, step).sum() << '\n';
}

/// Each parameter is used in the body, next to a value that could mask its change.
void run_hidden_parameters(rk::Context& ctx) {
  const auto first = ctx.broadcast(get_parameter("FIRST", 1) * 1.0);
  const auto second = ctx.broadcast(1.0);
  const auto on_thread = ctx.broadcast(get_parameter("ON_THREAD", 5) * 1.0);
  const auto values = make_values(ctx);
  const auto scale = [](double value, const auto& factor) { return value * *factor; };
  const auto step = [&](const State& state) {
    const double sum = std::async(std::launch::async, [&] { return values.map(scale, on_thread).sum(); }).get();
    const auto add = [](double value, const std::vector<double>& weights, double rate) {
      return value + weights[0] * rate;
    };
    auto next =
        state.values.map(scale, first).map(add, std::vector(40, sum + state.iteration), get_parameter("RATE", 1) * 1.0);
    if (state.iteration % 2 == 0) next = next.map(multiply, get_parameter("PERIODIC", 1) * 1.0);
    return next.repartition(6).coalesce(get_parameter("PARTITIONS", 2));
  };
  std::cout << run_loop(ctx, values, step).sum() + *second;
}

/// The state takes the partitioning of a sort that is not in the initial state.
void run_sorted(rk::Context& ctx) {
  using Pairs = rk::Rdd<std::pair<double, double>>;
  const Pairs pairs = make_values(ctx).map([](double value) { return std::pair(value, value); });
  const Pairs sorted = pairs.sort_by_key().cache();
  const auto last = ctx.iterate("loop", std::pair(pairs, 0), [&](auto& state) {
    if (state.second == get_parameter("STOP_AT", -1)) std::raise(SIGUSR1);
    state.first = state.second == 0 ? sorted : state.first.union_with(sorted).reduce_by_key(std::plus<>());
    return ++state.second < iteration_count;
  });
  std::cout << last.first.get_num_partitions() << ' ' << last.first.values().sum();
}

/// Reads back its own output, and files that it creates only if they are missing.
void run_generated_inputs(rk::Context& ctx) {
  std::filesystem::remove_all("objects");
  make_values(ctx).save_as_object_file("objects");
  if (!std::filesystem::exists("download.txt")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // file times have the resolution of a clock tick
    std::ofstream("download.txt") << "a\nb\n";
    std::ofstream("read-once.txt") << "a\n";
  }
  const auto step = [&](const State& state) {
    if (state.iteration == 0) ctx.text_file("read-once.txt").count();
    std::ofstream("scratch.txt") << std::string(state.iteration + 1, '\n');
    return state.values.map(multiply,
                            1.0 * ctx.text_file("download.txt").count() * ctx.text_file("scratch.txt").count());
  };
  std::cout << run_loop(ctx, ctx.object_file<double>("objects"), step).sum();
}

/// inputs PATTERN: lists its input inside the loop.
void run_inputs(rk::Context& ctx) {
  const auto step = [&](const State& state) {
    return state.values.map(multiply, static_cast<double>(ctx.text_file(ctx.args().at(1)).count()));
  };
  std::cout << run_loop(ctx, make_values(ctx), step).sum() << '\n';
}

/// plugin PATH: takes its factor from a shared library.
void run_plugin(rk::Context& ctx) {
  void* const library = dlopen(ctx.args().at(1).c_str(), RTLD_NOW);
  const auto get_factor = reinterpret_cast<int (*)()>(dlsym(library, "get_factor"));
  std::cout << run_loop(ctx, make_values(ctx), [&](const State& state) {
                 return state.values.map(multiply, get_factor() * 1.0);
               }).sum();
}

void run_accumulators(rk::Context& ctx) {
  const auto parsed = ctx.long_accumulator();
  const auto total = ctx.accumulator(0.1);
  const auto order = ctx.collection_accumulator<int>();
  const auto count_record = [](double value, const auto& counter) {
    counter.add(1);
    return value;
  };
  // The first is evaluated in part before the loop, and both in every iteration.
  const auto side = make_values(ctx).map(count_record, parsed);
  side.first();
  const auto start = make_values(ctx).map(count_record, parsed).cache();
  const auto step = [&](const State& state) {
    order.add(-state.iteration);
    const auto add = [index = state.iteration](double value, const auto& sum, const auto& list) {
      sum.add(1 / (value + index));
      if (value == 1) list.add(index);
      return value;
    };
    side.count();
    const auto next = state.values.map(add, total, order);
    next.first();
    return next;
  };
  run_loop(ctx, start, step);
  start.count();
  std::cout << parsed.value() << ' ' << std::hexfloat << total.value();
  for (const int entry : order.value()) std::cout << ' ' << entry;
}

/// Checkpoints in each iteration of a plain loop, with an action between.
void run_chain(rk::Context& ctx) {
  const auto record_count = ctx.long_accumulator();
  const auto count_record = [](double value, double factor, const auto& counter) {
    counter.add(1);
    return value * factor;
  };
  auto values = make_values(ctx).repartition(2);
  for (int iteration = 0; iteration < iteration_count; ++iteration) {
    if (iteration == get_parameter("STOP_AT", -1)) std::raise(SIGUSR1);
    values = values.sort().map(count_record, get_parameter("BODY", 2) * 1.0, record_count).checkpoint();
    if (iteration % 2 == 0) values.count();
  }
  std::cout << values.sum() << ' ' << record_count.value();
}

/// threads distinct|equal: a loop on each of four threads, which start from distinct or equal states.
void run_threads(rk::Context& ctx) {
  const bool is_distinct = ctx.args().at(1) == "distinct";
  const auto record_count = ctx.long_accumulator();
  const auto count_record = [](double value, double factor, const auto& counter) {
    counter.add(1);
    return value * factor;
  };
  const auto data = make_values(ctx).map(count_record, 1.0, record_count).cache();
  std::array<double, 4> sums{};
  {
    std::vector<std::jthread> threads;
    for (std::size_t ordinal = 0; ordinal < sums.size(); ++ordinal) {
      const std::size_t index = get_parameter("REVERSE", 0) != 0 ? sums.size() - 1 - ordinal : ordinal;
      threads.emplace_back([&, index] {
        const double factor = static_cast<double>(index) + 1;
        const auto step = [&](const State& state) { return state.values.map(count_record, factor, record_count); };
        sums[index] = run_loop(ctx, data.map(multiply, is_distinct ? factor : 1), step).sum();
      });
    }
  }
  for (const double sum : sums) std::cout << static_cast<std::int64_t>(sum) << ' ';
  std::cout << record_count.value();
}

/// Two threads evaluate RDDs of equal lineage, each with its own accumulator.
void run_thread_accumulators(rk::Context& ctx) {
  const auto count_record = [](double value, const auto& counter) {
    counter.add(1);
    return value;
  };
  std::barrier both_defined(2);
  const auto run_thread = [&](double factor) {
    const auto record_count = ctx.long_accumulator();
    const auto data = make_values(ctx).map(count_record, record_count);
    both_defined.arrive_and_wait();
    run_loop(ctx, make_values(ctx).map(multiply, factor), [&](const State& state) {
      data.count();
      return state.values;
    });
    data.count();
    return record_count.value();
  };
  auto first = std::async(std::launch::async, run_thread, 1);
  auto second = std::async(std::launch::async, run_thread, 2);
  std::cout << first.get() << ' ' << second.get();
}

/// The body starts a thread, whose own loop adds to an accumulator.
void run_nested_thread(rk::Context& ctx) {
  const auto record_count = ctx.long_accumulator();
  run_loop(ctx, make_values(ctx), [&](const State& state) {
    std::jthread([&] {
      ctx.iterate("inner", state.iteration, [&](int&) {
        record_count.add(1);
        return false;
      });
    }).join();
    return state.values;
  });
  std::cout << record_count.value();
}

/// Saves before the loop and in it.
void run_saves(rk::Context& ctx) {
  const auto start = make_values(ctx).map(multiply, get_parameter("START", 1) * 1.0);
  start.save_as_text_file("text");
  start.save_as_object_file("objects");
  rk::save_as_hdf5(start, "values.h5:/values");
  const auto step = [](const State& state) {
    state.values.save_as_text_file("step-" + std::to_string(state.iteration));
    return state.values.map(multiply, 2.0);
  };
  std::cout << run_loop(ctx, ctx.object_file<double>("objects"), step).sum();
}

/// Adds a dataset to one open file in each iteration.
void run_open_output(rk::Context& ctx) {
  rk::Hdf5Output output("steps.h5");
  run_loop(ctx, make_values(ctx), [&](const State& state) {
    output.write("step-" + std::to_string(state.iteration), state.values);
    return state.values;
  });
  output.commit();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(rk::Context&)> programs{{"parameters", run_parameters},
                                                               {"hidden", run_hidden_parameters},
                                                               {"sorted", run_sorted},
                                                               {"generated", run_generated_inputs},
                                                               {"thread-accumulators", run_thread_accumulators},
                                                               {"nested-thread", run_nested_thread},
                                                               {"inputs", run_inputs},
                                                               {"plugin", run_plugin},
                                                               {"accumulators", run_accumulators},
                                                               {"chain", run_chain},
                                                               {"threads", run_threads},
                                                               {"saves", run_saves},
                                                               {"open-output", run_open_output}};
  return rk::run(argc, argv, [&](rk::Context& ctx) {
    if (const char* version = std::getenv("VERSION")) ctx.set_checkpoint_version(version);
    programs.at(ctx.args().at(0))(ctx);
    std::cerr << "resumed_from_round " << ctx.recovery().resumed_from_round << '\n';
  });
}
