#include <fmt/format.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <rekindle/rdd.hpp>
#include <set>

#include "cli/command.hpp"
#include "cli/report.hpp"

namespace apps {
namespace {

/// An empty temporary file that tests whether a directory is writable. The destructor removes it.
class ProbeFile {
 public:
  explicit ProbeFile(const std::string& directory) : path(directory + "/.rekindle-doctor-XXXXXX") {
    const int descriptor = ::mkstemp(path.data());
    if (descriptor >= 0) {
      ::close(descriptor);
    } else {
      error = std::strerror(errno);
    }
  }
  ProbeFile(const ProbeFile&) = delete;
  ~ProbeFile() {
    if (error.empty()) ::unlink(path.c_str());
  }

  std::string path;
  std::string error;
};

/// The resources of a host, as measured by a worker on it.
struct HostInfo {
  std::string name;
  std::uint64_t cores = 0;
  std::uint64_t memory_bytes = 0;
  std::string scratch;
  std::string scratch_error;
  std::uint64_t scratch_free_bytes = 0;
  std::int64_t scratch_type = 0;
  bool can_access_driver_file = false;
};

/// A source with one partition on each host that has workers.
struct HostProbeSource {
  using Record = HostInfo;
  std::vector<std::pair<std::string, std::string>> scratch_by_host;
  std::string driver_file;

  std::size_t partitions() const { return scratch_by_host.size(); }
  std::vector<std::string> preferred_locations(std::size_t partition) const {
    return {scratch_by_host[partition].first};
  }
  void read(std::size_t partition, rk::Emit<HostInfo>& emit) const {
    const std::string& scratch = scratch_by_host[partition].second;
    utsname names{};
    ::uname(&names);
    struct statfs disk{};
    ::statfs(scratch.c_str(), &disk);
    emit(HostInfo{names.nodename, static_cast<std::uint64_t>(::sysconf(_SC_NPROCESSORS_ONLN)),
                  static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)), scratch,
                  ProbeFile(scratch).error, disk.f_bavail * disk.f_bsize, disk.f_type,
                  ::access(driver_file.c_str(), F_OK) == 0});
  }
};

struct Findings {
  std::vector<std::string> problems;  ///< would make a job fail
  std::vector<std::string> advice;
};

bool is_active(const rk::RankInfo& rank) { return rank.threads > 0 && !rank.spare; }

std::string format_size(std::uint64_t bytes) {
  return bytes >> 30 != 0 ? fmt::format("{:.1f}G", static_cast<double>(bytes) / (1 << 30))
                          : fmt::format("{}M", bytes >> 20);
}

void check_scratch(const HostInfo& host, Findings& findings) {
  constexpr std::int64_t tmpfs = 0x01021994;
  const std::set<std::int64_t> network_types{0x6969, 0x0bd00bd0, 0x47504653, 0x19830326};  // NFS, Lustre, GPFS, BeeGFS
  const std::string subject = fmt::format("Scratch space {} on {}", host.scratch, host.name);
  if (!host.scratch_error.empty()) {
    findings.problems.push_back(fmt::format("{} cannot be used: {}. Set --scratch.", subject, host.scratch_error));
  } else if (host.scratch_type == tmpfs) {
    findings.advice.push_back(subject + " is in memory, so spilling frees none. Set --scratch to a local disk.");
  } else if (network_types.contains(host.scratch_type)) {
    findings.advice.push_back(subject + " is on the network, so spilling is slow. Set --scratch to a local disk.");
  }
}

void check_quotas(const HostInfo& host, const rk::Context& ctx, Findings& findings) {
  std::uint64_t threads = 0;
  std::uint64_t budget_bytes = 0;
  std::uint64_t max_bound_cores = 0;
  for (const rk::RankInfo& rank : ctx.cluster().ranks) {
    if (rank.host != host.name || !is_active(rank)) continue;
    threads += rank.threads;
    budget_bytes += rank.budget_bytes;
    max_bound_cores = std::max(max_bound_cores, rank.cores);
  }
  if (threads > host.cores) {
    findings.advice.push_back(
        fmt::format("{} runs {} threads on {} cores. Start fewer ranks there, or lower --threads.", host.name, threads,
                    host.cores));
  } else if (max_bound_cores < host.cores && (threads < host.cores || ctx.options().threads > max_bound_cores)) {
    findings.advice.push_back(fmt::format(
        "Each worker on {} is bound to {} of its {} cores. If the other cores are allocated to this job, launch with "
        "rekindle-run or --bind-to none.",
        host.name, max_bound_cores, host.cores));
  } else if (threads < host.cores) {
    findings.advice.push_back(
        fmt::format("{} runs {} threads on {} cores. If the other cores are allocated to this job, raise --threads.",
                    host.name, threads, host.cores));
  }
  if (budget_bytes > host.memory_bytes) {
    findings.advice.push_back(fmt::format("The memory budgets on {} total {}, but it has {}. Lower --memory.",
                                          host.name, format_size(budget_bytes), format_size(host.memory_bytes)));
  }
}

std::vector<HostInfo> check_hosts(rk::Context& ctx, Findings& findings) {
  const std::string& checkpoint_directory = ctx.options().checkpoint_dir;
  std::optional<ProbeFile> probe;
  if (checkpoint_directory.empty()) {
    findings.advice.emplace_back("Set --checkpoint-dir, so that long loops survive a host failure or a time limit.");
  } else {
    std::error_code error;
    std::filesystem::create_directories(checkpoint_directory, error);
    probe.emplace(std::filesystem::absolute(checkpoint_directory));
    if (!probe->error.empty()) {
      findings.problems.push_back(fmt::format("--checkpoint-dir {} cannot be used: {}.", checkpoint_directory,
                                              error ? error.message() : probe->error));
      probe.reset();
    }
  }
  std::map<std::string, std::string> scratch;
  for (const rk::RankInfo& rank : ctx.cluster().ranks) {
    if (is_active(rank)) scratch.emplace(rank.host, rank.scratch);
  }
  std::vector<HostInfo> hosts =
      ctx.source(HostProbeSource{{scratch.begin(), scratch.end()}, probe ? probe->path : ""}).collect();
  for (const HostInfo& host : hosts) {
    check_quotas(host, ctx, findings);
    check_scratch(host, findings);
    if (!probe || host.can_access_driver_file) continue;
    findings.problems.push_back(
        fmt::format("{} cannot access --checkpoint-dir {}. Choose a directory that all hosts share.", host.name,
                    checkpoint_directory));
  }
  return hosts;
}

/// A source whose only task kills its own process if that has the id `pid`.
struct KillSource {
  using Record = std::int64_t;
  std::size_t rank;
  std::int64_t pid;

  static std::size_t partitions() { return 1; }
  std::vector<std::string> preferred_locations(std::size_t) const { return {fmt::format("rank:{}", rank)}; }
  void read(std::size_t, rk::Emit<Record>&) const {
    if (::getpid() == pid) std::raise(SIGKILL);
  }
};

/// MPI can report fault tolerance under a launcher that aborts the job at the first failure, so this kills a worker.
bool test_recovery(rk::Context& ctx) {
  const std::vector<rk::RankInfo>& ranks = ctx.cluster().ranks;
  fmt::print(stderr,
             "rekindle: killing rank 1 to test recovery. If the job ends here, recovery is off: launch with "
             "rekindle-run, or mpirun --with-ft ulfm\n");
  ctx.source(KillSource{1, ranks[1].pid}).count();
  return ctx.recovery().ranks_lost > 0;
}

struct DoctorCommand : Command {
  Report run(Invocation& invocation) override;
};

Report DoctorCommand::run(Invocation& invocation) {
  const rk::Cluster& cluster = invocation.ctx.cluster();
  Findings findings;
  const std::vector<HostInfo> hosts = check_hosts(invocation.ctx, findings);
  const bool is_recovery_tested = cluster.live_recovery && cluster.ranks.size() > 2 && test_recovery(invocation.ctx);
  if (cluster.ranks.size() == 1) {
    findings.advice.emplace_back("This is one process. To check a cluster, launch rekindle doctor as you would a job.");
  } else if (!cluster.live_recovery) {
    findings.advice.emplace_back(
        "To survive lost workers, launch with rekindle-run, or Open MPI 5's mpirun --with-ft ulfm.");
  } else if (cluster.ranks.size() == 2) {
    findings.advice.emplace_back("There is only one worker, and no rank can replace it. Start at least 3 ranks.");
  }

  Report report{.exit_status = findings.problems.empty() ? 0 : 1};
  report.text = fmt::format("MPI:      {}\nRecovery: {}\n\n{:>5}  {:<20} {:>5} {:>7} {:>7}  scratch\n",
                            cluster.mpi_version.empty() ? "not started" : cluster.mpi_version,
                            is_recovery_tested      ? "on; the job survived a killed worker"
                            : cluster.live_recovery ? "on, but not tested"
                                                    : "off",
                            "rank", "host", "cores", "threads", "budget");
  Json workers = Json::array();
  for (std::size_t rank_index = 0; rank_index < cluster.ranks.size(); ++rank_index) {
    const rk::RankInfo& rank = cluster.ranks[rank_index];
    if (rank.threads == 0) continue;
    const auto host = std::ranges::find(hosts, rank.host, &HostInfo::name);
    const bool is_probed = host != hosts.end();
    workers.push_back(Json::object({{"rank", rank_index},
                                    {"host", rank.host},
                                    {"spare", rank.spare},
                                    {"cores", rank.cores},
                                    {"threads", rank.threads},
                                    {"budget_bytes", rank.budget_bytes},
                                    {"scratch", rank.scratch},
                                    {"scratch_free_bytes", is_probed ? Json(host->scratch_free_bytes) : Json()}}));
    report.text +=
        fmt::format("{:>5}  {:<20} {:>5} {:>7} {:>7}  {}{}\n", rank_index, rank.host + (rank.spare ? " (spare)" : ""),
                    rank.cores, rank.threads, format_size(rank.budget_bytes), rank.scratch,
                    is_probed ? fmt::format(" ({} free)", format_size(host->scratch_free_bytes)) : "");
  }
  report.text += findings.problems.empty() && findings.advice.empty() ? "\nNothing to change.\n" : "\n";
  for (const std::string& problem : findings.problems) report.text += "Problem: " + problem + '\n';
  for (const std::string& advice : findings.advice) report.text += "Advice: " + advice + '\n';
  report.result = Json::object({{"mpi", cluster.mpi_version},
                                {"recovery", cluster.live_recovery},
                                {"recovery_tested", is_recovery_tested},
                                {"workers", workers},
                                {"problems", findings.problems},
                                {"advice", findings.advice}});
  return report;
}

const Registration doctor_registration({
    .name = "doctor",
    .summary = "Check MPI, recovery, binding, memory and scratch space, and recommend changes",
    .details = "Launch it as you would a job. It kills one of its own workers, to test recovery.",
    .example = "doctor --checkpoint-dir saved",
    .create = make_command<DoctorCommand>,
});

}  // namespace
}  // namespace apps
