#include "runtime/run.hpp"

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <future>

#include "checkpoint/session.hpp"
#include "common/atomic_file.hpp"
#include "common/log.hpp"
#include "common/memory_file.hpp"
#include "common/testing.hpp"
#include "common/watchdog.hpp"
#include "driver/driver.hpp"
#include "memory/buffer_pool.hpp"
#include "memory/memory_manager.hpp"
#include "runtime/exit_status.hpp"
#include "runtime/numerics.hpp"
#include "runtime/observers.hpp"
#include "runtime/options.hpp"
#include "runtime/resources.hpp"
#include "runtime/worker_memory.hpp"
#include "transport/in_process_transport.hpp"
#include "transport/world.hpp"
#include "worker/crash_guard.hpp"
#include "worker/worker.hpp"

namespace rekindle {
namespace detail {
namespace {

/// The size of the buffer pool on a rank that only drives.
constexpr std::uint64_t driver_pool_bytes = 128 << 20;

/// `MPI_Finalize` can hang if a rank has died.
void shut_down_mpi(World& world, bool are_all_alive) {
  world.disconnect();
  if (are_all_alive) {
    world.finalize();
  } else {
    world.skip_finalize();
  }
}

/// What each rank sends to all others at start-up. Only the driver's options apply, so that all ranks agree.
struct StartupInfo {
  Resources resources;
  ProcessId watchdog;
  Numerics numerics;
  Options options;
  std::string usage_error;
  /// Of an empty memfd, which holds the host's shared broadcasts if this is its first worker.
  std::string store_address;
};

/// One call of `run` in one process.
class Runtime {
 public:
  /// `in_process_worker_count` is 0 except for `run_in_process`.
  Runtime(std::vector<std::string> args, const std::function<void(Context&)>& driver_function,
          const std::function<void()>& on_each_worker, int in_process_worker_count)
      : args_(std::move(args)),
        driver_function_(driver_function),
        on_each_worker_(on_each_worker),
        in_process_worker_count_(in_process_worker_count),
        has_launcher_(in_process_worker_count == 0 && World::was_launched()) {}

  int execute() {
    const Outcome outcome = capture_outcome([&] { start_up(); });
    if (outcome.status != 0) return abort_startup(outcome);
    if (world_.rank != 0) run_remote_worker();
    return world_.size == 1 ? run_with_local_workers() : run_with_remote_workers();
  }

 private:
  void start_up() {
    // The time-limit signal may reach all ranks, but only the driver acts on it.
    checkpoint::listen_for_stop_request();
    const ProcessId watchdog_process = watchdog::start();
    if (has_launcher_) {
      // A write to a dead peer must not terminate this rank.
      std::signal(SIGPIPE, SIG_IGN);
      // Lets a supervisor distinguish ranks that died in MPI_Init from a program that cannot start.
      create_status_marker("started");
      mpi_ = &World::load();
      world_ = mpi_->start();
    }
    log::set_rank(world_.rank);
    const std::vector<StartupInfo> ranks = gather_startup_info(watchdog_process);
    if (!ranks[0].usage_error.empty()) throw InputError(ranks[0].usage_error);
    options_ = ranks[0].options;
    log::set_level(options_.log_level);
    std::vector<Resources> resources;
    std::vector<RankProcesses> processes;
    std::vector<Numerics> numerics;
    std::vector<std::string> store_addresses;
    for (const StartupInfo& rank : ranks) {
      resources.push_back(rank.resources);
      processes.push_back({rank.resources.process, rank.watchdog});
      numerics.push_back(rank.numerics);
      store_addresses.push_back(rank.store_address);
    }
    agree_on_numerics(numerics, world_.rank);
    cluster_ = {assign_resources(resources, options_), world_.version, world_.fault_tolerant && world_.size > 1};
    tree_ = std::make_shared<RankTree>(cluster_.ranks[0].host, list_workers());
    result_budget_bytes_ = compute_result_budget_bytes(resources[0], cluster_.ranks[0].threads, options_);
    open_host_store(cluster_, world_.rank, store_addresses);
    if (world_.size > 1) transport_ = mpi_->connect(std::move(processes), options_.worker_timeout_seconds);
    testing::arm_faults(world_.rank);
    const RankInfo& self = cluster_.ranks[world_.rank];
    log::debug(fmt::format("process {} on {}: {} task threads, a memory budget of {} MB, scratch directory {}",
                           self.pid, self.host, self.threads, self.budget_bytes >> 20, self.scratch));
    if (const char* directory = std::getenv("REKINDLE_PID_DIR"))
      std::ignore =
          write_file_atomically(fmt::format("{}/rank-{}", directory, world_.rank), fmt::format("{}\n", self.pid));
  }

  /// Collective. The result is indexed by rank.
  std::vector<StartupInfo> gather_startup_info(const ProcessId& watchdog_process) {
    StartupInfo local{Resources::measure(), watchdog_process};
    local.resources.address_space.limit_malloc_arenas();
    local.usage_error = capture_outcome([&] { local.options = extract_options(args_); }).error;
    const bool may_resume = world_.rank == 0 && !local.options.checkpoint_dir.empty();
    local.numerics =
        Numerics::detect(world_.size > 1, may_resume ? checkpoint::load_simd_level(local.options.checkpoint_dir) : "");
    if (world_.rank != 0) local.store_address = MemoryFile::create().address;
    std::vector<StartupInfo> ranks;
    if (has_launcher_) {
      for (const std::string& bytes : mpi_->all_gather(to_bytes(local)))
        ranks.push_back(from_bytes<StartupInfo>(bytes));
    } else {
      ranks.assign(1 + in_process_worker_count_, local);
    }
    return ranks;
  }

  /// All ranks detect a usage error together. Any other error means that MPI has failed.
  int abort_startup(Outcome outcome) const {
    const bool is_usage_error = outcome.status == 2;
    const bool has_detected_death = outcome.is_restartable;
    if (world_.rank != 0 && !is_usage_error && !has_detected_death) {
      log::error(outcome.error);
      crash_guard::kill_process();  // MPI reports only a death by signal to the ranks that wait for this one
    }
    outcome.is_restartable = !is_usage_error;
    if (world_.rank == 0) report_outcome(outcome);
    if (has_launcher_ && !is_usage_error) exit_now(outcome.status);
    if (mpi_ != nullptr) mpi_->finalize();
    if (world_.rank != 0) exit_now(get_worker_status(outcome.status));
    return outcome.status;
  }

  /// Creates this process's workers, one for each transport, with consecutive ranks from `first_rank`.
  std::vector<std::shared_ptr<Worker>> make_workers(WorkerId first_rank,
                                                    const std::vector<std::shared_ptr<Transport>>& transports) const {
    const RankInfo& resources = cluster_.ranks[first_rank];
    std::vector<std::shared_ptr<Worker>> workers;
    workers.reserve(transports.size());
    WorkerId rank = first_rank;
    for (const auto& transport : transports)
      workers.push_back(std::make_shared<Worker>(rank++, resources.threads, transport, tree_));
    if (!options_.scratch.empty()) {
      std::error_code reported_on_first_spill;
      std::filesystem::create_directories(resources.scratch, reported_on_first_spill);
    }
    const auto evict_partition = [weak_workers = std::vector<std::weak_ptr<Worker>>(workers.begin(), workers.end())] {
      return std::ranges::any_of(weak_workers, [](const std::weak_ptr<Worker>& weak_worker) {
        const auto worker = weak_worker.lock();
        return worker && worker->get_catalog().evict_partition();
      });
    };
    configure_malloc(resources);
    MemoryManager::get_instance().configure(resources.budget_bytes, resources.scratch, evict_partition);
    if (const Outcome outcome = on_each_worker_ ? capture_outcome(on_each_worker_) : Outcome{}; outcome.status != 0) {
      for (const auto& worker : workers)
        worker->reject_tasks(
            {.message = "the worker initialiser failed: " + outcome.error, .is_input_error = outcome.status == 2});
    }
    return workers;
  }

  [[noreturn]] void run_remote_worker() {
    crash_guard::arm(true);
    const Worker::Result result = make_workers(world_.rank, {transport_})[0]->serve();
    crash_guard::disarm();
    if (result.stop.after_loss) create_status_marker("stopped");
    shut_down_mpi(*mpi_, !result.stop.after_loss);
    const int status = get_worker_status(result.stop.status);
    if (result.stop.after_loss || result.has_stuck_tasks) exit_now(status);
    std::exit(status);
  }

  WorkerId get_first_worker_rank() const { return cluster_.ranks.size() == 1 ? 0 : 1; }

  std::vector<WorkerInfo> list_workers() const {
    std::vector<WorkerInfo> workers;
    for (WorkerId rank = get_first_worker_rank(); rank < std::ssize(cluster_.ranks); ++rank)
      workers.push_back({rank, cluster_.ranks[rank].host, cluster_.ranks[rank].spare});
    return workers;
  }

  /// Returns the status, and whether all workers are alive.
  std::pair<int, bool> run_driver(std::shared_ptr<Transport> transport) {
    SchedulerSettings settings{cluster_.live_recovery, 0, options_.speculation};
    for (const WorkerInfo& worker : list_workers())
      settings.budget_bytes += worker.spare ? 0 : cluster_.ranks[worker.id].budget_bytes;
    Driver driver(std::move(transport), tree_, list_workers(), settings, result_budget_bytes_);
    Context context(driver.get_slot(), args_, options_, cluster_);
    checkpoint::Session checkpoints(driver, context);
    driver.context = &context;
    driver.checkpoint_session = &checkpoints;
    set_active_driver(driver.get_slot());
    report_outcome_at_exit([slot = driver.get_slot(), mpi = world_.size > 1 ? mpi_ : nullptr](int status) {
      if (mpi != nullptr) shut_down_mpi(*mpi, DriverLock(slot)->stop(status));
    });
    Outcome outcome = capture_outcome([&] {
      driver.observers = make_observers(driver, context);
      driver_function_(context);
      checkpoints.mark_job_completed();
    });
    set_active_driver(nullptr);
    driver.handle_pending_events();
    for (const auto& observer : driver.observers) {
      const Outcome observer_outcome = capture_outcome([&] { observer->on_end(outcome.status, outcome.error); });
      if (outcome.status == 0) outcome = observer_outcome;
    }
    driver.observers.clear();
    const int status = report_outcome(outcome);
    return {status, driver.stop(status)};
  }

  int run_with_remote_workers() {
    if (!cluster_.live_recovery) {
      log::warning(
          "live recovery is off, so a dead rank ends the job: to turn it on, use rekindle-run, or mpirun --with-ft "
          "ulfm of Open MPI 5");
    }
    buffer_pool::set_limit(std::min(driver_pool_bytes, result_budget_bytes_));
    const auto [status, are_all_alive] = run_driver(transport_);
    shut_down_mpi(*mpi_, are_all_alive);
    return status;
  }

  int run_with_local_workers() {
    const auto transports = make_in_process_transports(get_first_worker_rank(), std::max(1, in_process_worker_count_));
    crash_guard::arm(false);
    std::vector<std::future<Worker::Result>> results;
    for (const auto& worker : make_workers(get_first_worker_rank(), transports.workers))
      results.push_back(std::async(std::launch::async, [worker] { return worker->serve(); }));
    const int status = run_driver(transports.driver).first;
    for (auto& result : results) {
      if (result.get().has_stuck_tasks) skip_cleanup_at_exit();
    }
    crash_guard::disarm();
    if (has_launcher_) mpi_->finalize();
    return status;
  }

  std::vector<std::string> args_;
  const std::function<void(Context&)>& driver_function_;
  const std::function<void()>& on_each_worker_;
  const int in_process_worker_count_;
  const bool has_launcher_;
  World* mpi_ = nullptr;
  WorldInfo world_;
  Options options_;
  Cluster cluster_;
  std::shared_ptr<const RankTree> tree_;
  std::uint64_t result_budget_bytes_ = 0;
  std::shared_ptr<Transport> transport_;
};

int run_program(int argc, char** argv, const std::function<void(Context&)>& driver,
                const std::function<void()>& on_each_worker, int in_process_worker_count) {
  if (Task::current() != nullptr || get_active_driver()) throw Error("rekindle::run cannot be nested");
  const int status =
      Runtime({argv + std::min(argc, 1), argv + argc}, driver, on_each_worker, in_process_worker_count).execute();
  release_driver_process();
  return status;
}

}  // namespace

int run_in_process(int argc, char** argv, int worker_count, const std::function<void(Context&)>& driver) {
  return run_program(argc, argv, driver, {}, worker_count);
}

}  // namespace detail

int run(int argc, char** argv, const std::function<void(Context&)>& driver,
        const std::function<void()>& on_each_worker) {
  return detail::run_program(argc, argv, driver, on_each_worker, 0);
}

}  // namespace rekindle
