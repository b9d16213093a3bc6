#pragma once

#include <rekindle/cluster.hpp>
#include <rekindle/detail/execution/checkpoint.hpp>
#include <rekindle/edge.hpp>
#include <rekindle/options.hpp>
#include <rekindle/partitioning.hpp>
#include <rekindle/shared.hpp>

namespace rekindle {

class Context;

namespace detail {
/// The context of the run that `node` belongs to.
Context& get_context(const NodePtr& node);
}  // namespace detail

/// The driver's access to the run. The templates that create RDDs are defined in rdd/sources.hpp.
class Context {
 public:
  /// Only `run` creates a context.
  Context(detail::DriverPtr driver, std::vector<std::string> args, Options options, Cluster cluster)
      : driver_(std::move(driver)),
        args_(std::move(args)),
        options_(std::move(options)),
        cluster_(std::move(cluster)) {}
  Context(const Context&) = delete;

  /// The arguments that the runtime did not take, without the program's name.
  const std::vector<std::string>& args() const { return args_; }
  /// The runtime options of the driver, which apply to all ranks.
  const Options& options() const { return options_; }
  /// Whether `--quiet` is set.
  bool quiet() const { return options_.quiet; }
  /// The ranks of the run, as they started.
  const Cluster& cluster() const { return cluster_; }
  /// The failures so far, and the work of recovering from them.
  Recovery recovery() const;
  /// The counters of jobs, tasks and data movement so far.
  Metrics metrics() const;
  /// Makes the running job, if any, throw `Cancelled`. Safe in a signal handler.
  static void cancel();
  /// As `Rdd::declare_pure`, for all operators and actions that are created from now on, except `foreach` and `pipe`.
  void declare_pure();

  /// `requested_count` if provided, else `--partitions`, else `default_count`, which must depend on the input alone.
  std::size_t choose_partitions(std::optional<std::int64_t> requested_count, std::size_t default_count) const;

  /// An RDD of a copy of `records`, divided into partitions of equal size. By default, n records get
  /// min(n, 1024) partitions, or `default_partitions` of their size if that is more.
  template <class T>
  Rdd<Owned<T>> parallelize(const std::vector<T>& records, std::optional<std::int64_t> partitions = {},
                            CallSite site = {}) const;
  /// The same for a braced list.
  template <class T>
  auto parallelize(std::initializer_list<T> records, std::optional<std::int64_t> partitions = {},
                   CallSite site = {}) const {
    return parallelize(std::vector<T>(records), partitions, site);
  }

  /// From `begin` up to, but not including, `end`. Partitioned as by `parallelize`.
  Rdd<std::int64_t> range(std::int64_t begin, std::int64_t end, std::int64_t step = 1,
                          std::optional<std::int64_t> partitions = {}, CallSite site = {}) const;

  /// The lines of a file, a directory, a glob or a comma-separated list of those. Files may be compressed.
  Rdd<std::string> text_file(const std::string& path, std::optional<std::int64_t> partitions = {},
                             CallSite site = {}) const;

  /// Each file as its path and its text. Like all sources of files, it takes the paths that `text_file` does.
  Rdd<std::pair<std::string, std::string>> whole_text_files(const std::string& path,
                                                            std::optional<std::int64_t> partitions = {},
                                                            CallSite site = {}) const;
  /// Each file as its path and its bytes, with nothing decoded.
  Rdd<std::pair<std::string, std::string>> binary_files(const std::string& path,
                                                        std::optional<std::int64_t> partitions = {},
                                                        CallSite site = {}) const;
  /// Records of a fixed size. Throws `InputError` if a file's size is not a multiple of it.
  Rdd<std::string> binary_records(const std::string& path, std::int64_t record_bytes,
                                  std::optional<std::int64_t> partitions = {}, CallSite site = {}) const;
  /// What `save_as_object_file` wrote, in the same partitions.
  template <class T>
  Rdd<T> object_file(const std::string& path, CallSite site = {}) const;
  /// The edges of a graph, one pair of vertex ids a line, as SNAP publishes them.
  Rdd<Edge> edge_list(const std::string& path, std::optional<std::int64_t> partitions = {}, CallSite site = {}) const;

  /// No records, in no partitions.
  template <class T>
  Rdd<T> empty_rdd(CallSite site = {}) const {
    return union_all<T>({}, site);
  }
  /// The union of all `parts`, as one node however many there are.
  template <class T>
  Rdd<T> union_all(const std::vector<Rdd<T>>& parts, CallSite site = {}) const;

  /// An RDD from a serialisable struct that has:
  /// - `using Record = T;` and `std::size_t partitions() const`;
  /// - `void read(std::size_t partition, Emit<T>&) const` or `CursorPtr<T> open(std::size_t partition) const`,
  ///   which runs on workers and produces the same records each time;
  /// - optionally `std::vector<std::string> preferred_locations(std::size_t partition) const`: hosts, or "rank:N";
  /// - optionally `static constexpr bool checks_input = true;` if it fails by itself when its input has changed.
  template <class Source>
  Rdd<typename Source::Record> source(Source source, const char* name = "source", CallSite site = {}) const;

  /// A read-only value that is sent once to each worker.
  template <class T>
  Broadcast<T> broadcast(T value, CallSite site = {}) const {
    return {driver_, std::move(value), site};
  }

  /// A total that starts at `initial` and that tasks add to.
  template <class T, class Add = std::plus<>>
  Accumulator<T, Add> accumulator(T initial = {}, Add add = {}) const {
    return Accumulator<T, Add>(driver_, std::move(initial), add);
  }
  /// A sum of 64-bit integers that starts at 0.
  template <std::same_as<std::int64_t> T = std::int64_t>  // templates, so that only their users compile them
  Accumulator<T> long_accumulator() const {
    return accumulator<T>();
  }
  /// A sum of doubles that starts at 0.
  template <std::same_as<double> T = double>
  Accumulator<T> double_accumulator() const {
    return accumulator<T>();
  }
  /// A list that starts empty and that tasks append to.
  template <class T>
  CollectionAccumulator<T> collection_accumulator() const {
    return CollectionAccumulator<T>(driver_, std::vector<T>());
  }

  /// Calls `body(state)` until it returns false, and returns the final state. With `--checkpoint-dir`, the state is
  /// saved between iterations, and a restarted program resumes from it, so it must hold all that the body changes.
  /// It is a value, an Rdd, or a plain struct, tuple, vector or optional of those.
  template <class State, class Body>
  State iterate(const std::string& name, State state, Body body, CallSite site = {}) {
    detail::Loop loop(driver_, name, typeid(State).name(), site,
                      [&](detail::StateArchive& archive) { archive(state); });
    if (loop.get_iteration_count() > 0) resumed_from_round_ = loop.get_iteration_count();
    while (!loop.is_finished()) loop.end_iteration(static_cast<bool>(body(state)));
    return state;
  }

  /// Lets any build of the program that declares the same version resume its checkpoints. Without one, only the
  /// build that wrote them does. Change it whenever the layout or the meaning of what is saved changes.
  void set_checkpoint_version(std::string version) { checkpoint_version_ = std::move(version); }
  /// As `--trust-bound-values`: declares that what a loop's body binds follows from the arguments, inputs and state.
  void trust_bound_values() { options_.trust_bound_values = true; }
  /// The argument of `set_checkpoint_version`, or an empty string.
  const std::string& checkpoint_version() const { return checkpoint_version_; }

 private:
  detail::DriverPtr driver_;
  std::vector<std::string> args_;
  Options options_;
  Cluster cluster_;
  std::string checkpoint_version_;
  std::atomic<std::uint64_t> resumed_from_round_ = 0;
};

/// Runs `driver` on rank 0 and serves it on all other ranks, where this call does not return. `on_each_worker` runs
/// once in every process that runs tasks, before the first. Returns the exit status: 0, 1 if `driver` threw, 2 if it
/// threw `InputError`, or that of an `Exit`.
int run(int argc, char** argv, const std::function<void(Context&)>& driver,
        const std::function<void()>& on_each_worker = {});

/// Thrown by the driver to end the program with a status and no message.
struct Exit {
  int status;  ///< the exit status
};

}  // namespace rekindle
