#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>
#include <rekindle/error.hpp>

#include "common/log.hpp"
#include "common/testing.hpp"
#include "transport/mpi/error.hpp"
#include "transport/mpi/mpi_transport.hpp"
#include "transport/world.hpp"

namespace rekindle::detail {
namespace {

/// The status that `exit` was called with, if MPI's destructors are to be skipped.
std::optional<int> unfinalized_exit_status;

/// This module depends on the MPI library, so its destructors run after the program's and before that library's.
[[gnu::destructor]] void exit_if_unfinalized() {
  if (!unfinalized_exit_status) return;
  std::cout.flush();
  fcloseall();  // flushes all streams, as `exit` would
  exit_now(*unfinalized_exit_status);
}

bool is_ulfm_enabled() {
#if defined(REKINDLE_HAS_ULFM)
  // Under srun the attribute can be true although any death ends the step.
  int* enabled = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, static_cast<void*>(&enabled), &found);
  return found != 0 && *enabled != 0 && std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr;
#else
  return false;
#endif
}

class MpiWorld final : public World {
 public:
  WorldInfo start() override {
    int provided = 0;
    check_startup_call("MPI_Init_thread", MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
    if (provided < MPI_THREAD_SERIALIZED)
      throw Error("MPI_Init_thread provided thread level " + std::to_string(provided) +
                  ", but MPI_THREAD_SERIALIZED is required");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &info_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &info_.size);
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    info_.version = version.data();
    info_.version.resize(std::min(info_.version.size(), info_.version.find_first_of(",\n")));
    info_.fault_tolerant = is_ulfm_enabled();
    return info_;
  }

  std::vector<std::string> all_gather(const std::string& local_bytes) override {
    const int size = static_cast<int>(local_bytes.size());
    std::vector<int> sizes(info_.size);
    std::vector<int> offsets(info_.size);
    check_startup_call("MPI_Allgather", MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD));
    std::exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), 0);
    std::string gathered(offsets.back() + sizes.back(), 0);
    check_startup_call("MPI_Allgatherv", MPI_Allgatherv(local_bytes.data(), size, MPI_BYTE, gathered.data(),
                                                        sizes.data(), offsets.data(), MPI_BYTE, MPI_COMM_WORLD));
    std::vector<std::string> bytes_by_rank(info_.size);
    for (int rank = 0; rank < info_.size; ++rank) bytes_by_rank[rank] = gathered.substr(offsets[rank], sizes[rank]);
    return bytes_by_rank;
  }

  std::shared_ptr<Transport> connect(std::vector<RankProcesses> processes, double timeout_seconds) override {
    const FutexNotifier notifier = FutexNotifier::create();
    transport_ = new MpiTransport(info_.rank, std::move(processes), info_.fault_tolerant, timeout_seconds,
                                  HostNotifiers(info_.rank, notifier, all_gather(notifier.get_address())));
    return {transport_, [](Transport*) {}};
  }

  void disconnect() override {
    if (transport_ != nullptr) transport_->disconnect();
  }

  void finalize() override {
    testing::reach_fault_point("finalize");
    // Runs on a separate thread, so that the caller can continue with the rest of `main` if it hangs.
    std::packaged_task<int()> task([] { return MPI_Finalize(); });
    std::future<int> result = task.get_future();
    std::thread(std::move(task)).detach();
    const std::chrono::seconds timeout(3 + info_.size / 100);
    if (result.wait_for(timeout) == std::future_status::timeout) return skip_finalize();
    const int code = result.get();
    if (code == MPI_SUCCESS) return;
    if (!is_process_failure(code)) log::error(format_mpi_error("MPI_Finalize", code));
    skip_finalize();
  }

  void skip_finalize() override {
    on_exit([](int status, void*) { unfinalized_exit_status = status; }, nullptr);
  }

 private:
  WorldInfo info_;
  MpiTransport* transport_ = nullptr;
};

}  // namespace

void check_startup_call(const char* operation, int code) {
  if (code == MPI_SUCCESS) return;
  const std::string error = format_mpi_error(operation, code);
  if (is_process_failure(code)) throw RankDeathError("a rank died during start-up: " + error);
  throw Error("cannot start MPI: " + error);
}

World* rekindle_mpi_world() {
  static auto* const world = new MpiWorld;
  return world;
}

}  // namespace rekindle::detail
