#include "checkpoint/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cassert>
#include <csignal>
#include <ranges>

#include "checkpoint/digest.hpp"
#include "checkpoint/parts.hpp"
#include "checkpoint/rdd_checkpoints.hpp"
#include "common/log.hpp"
#include "driver/driver.hpp"
#include "io/file_system/output_journal.hpp"

namespace rekindle::checkpoint {

using namespace detail;

namespace {

constexpr int requeue_exit_status = 75;
constexpr const char* ambiguous_marker_name = "ambiguous";

std::atomic<bool> stop_requested = false;

Identity make_arguments_identity(const Context& context) {
  return {{"the arguments", fmt::format("{}", context.args())}};
}

}  // namespace

void listen_for_stop_request() {
  struct sigaction action{};
  action.sa_handler = [](int) { stop_requested = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
}

bool take_stop_request() { return stop_requested.load(std::memory_order_relaxed) && stop_requested.exchange(false); }

Session::Session(Driver& driver, const Context& context)
    : context_(context),
      driver_(driver.get_slot()),
      nodes_(driver.nodes()),
      rdd_checkpoints_(std::make_unique<RddCheckpoints>(*this)) {
  if (get_options().checkpoint_dir.empty()) return;
  // The program creates its sources before it reaches the loop that resumes, so this is decided first.
  if (has_legacy_checkpoint(get_options().checkpoint_dir, make_arguments_identity(context_))) {
    set_legacy_partition_counts(true);
    log::info("using the default partition counts of Rekindle 0.2, with which this job's checkpoint was written");
  }
  environment_.emplace();
  nodes_.on_add = std::bind_front(&Session::on_node, this);
  nodes_.accumulators().on_counted = std::bind_front(&Session::on_update, this);
  output_journal::set_durable_path(std::filesystem::absolute(get_options().checkpoint_dir) / "outputs");
  input_listener = this;
}

Session::~Session() {
  set_legacy_partition_counts(false);
  input_listener = nullptr;
  output_journal::set_durable_path({});
  nodes_.on_add = nullptr;
  nodes_.accumulators().on_counted = nullptr;
}

void Session::on_listing(const std::string& pattern, const std::vector<InputFile>& files) {
  // Tasks of a one-process run also list files, at nondeterministic times.
  const bool is_staged_output = pattern.contains("/.rekindle-");
  if (Task::current() != nullptr || Environment::is_verifying() || is_staged_output) return;
  environment_->add_listing({pattern, files, current_loop != 0});
  if (current_loop != 0 || !is_main_thread()) return;
  const DriverLock driver(driver_);
  for (const InputFile& file : files) {
    const auto path = std::filesystem::path(file.path).lexically_normal();
    // A restart may write its own output again, at another time.
    const bool is_output = outputs_.contains(path) || outputs_.contains(path.parent_path());
    if (is_output) output_times_.insert(file.modified_ns);
    input_files_["the input " + path.string()] =
        is_output ? fmt::format("{} bytes", file.size_bytes) : describe_file_version(file);
  }
}

void Session::on_linked_file(const InputFile& file) {
  if (Task::current() == nullptr) environment_->add_listing({file.path, {file}, current_loop != 0});
}

void Session::on_output(const std::string& path) {
  const DriverLock driver(driver_, std::nothrow);
  if (!driver || current_loop != 0) return;
  outputs_.insert(std::filesystem::path(path).lexically_normal());
}

void Session::on_unsaved_write(const std::string& path) {
  const DriverLock driver(driver_);
  if (const auto loop = loops_.find(current_loop); loop != loops_.end())
    loop->second->on_unsaved_effect(fmt::format("it writes to {}, which was opened before the loop", path));
}

void Session::on_node(const NodeSpec& spec, const RddNode& node, DriverNode& driver_node) {
  last_node_id_ = node.id;
  // A thread that is in no loop may have been started by the body of the main thread's loop.
  const auto loop = loops_.find(driver_node.loop != 0 ? driver_node.loop : main_loop_);
  if (loop != loops_.end()) loop->second->on_node(spec, node);
  if (spec.copies_input) {
    if (driver_node.loop == 0)
      driver_node.fingerprint.lineage = nodes_.at(node.dependencies[0].parent).fingerprint.lineage;
    return;
  }
  // A partitioner outlives its loop in the state, and has the same fingerprint when it is restored.
  if (driver_node.loop != 0 && std::string_view(spec.name) != "partitioner") return;
  driver_node.fingerprint = compute_fingerprint(nodes_, spec, node, output_times_);
  if (driver_node.loop != 0) return;
  if (!is_main_thread()) {
    thread_local std::map<std::string, std::uint64_t> thread_node_counts;
    driver_node.fingerprint.thread_position = compute_digest(spec.name, ++thread_node_counts[spec.name]);
    return;
  }
  driver_node.fingerprint.position = compute_digest(spec.name, ++node_counts_by_name_[spec.name]);
  driver_data_digest_ = compute_supplied_digest(spec, driver_data_digest_);
}

void Session::on_update(const AccumulatorUpdate& update) {
  if (const auto loop = loops_.find(current_loop); loop != loops_.end()) return loop->second->on_outer_update(update);
  if (is_main_thread()) return rdd_checkpoints_->on_update(update);
  if (const auto loop = loops_.find(main_loop_); loop != loops_.end() && current_loop == 0)
    loop->second->on_foreign_update(update.accumulator);
}

Identity Session::get_identity() const {
  Identity identity;
  if (is_main_thread()) {
    identity = input_files_;
    identity["the digest of parallelized data"] = fmt::format("{:016x}", driver_data_digest_);
  }
  identity.merge(make_arguments_identity(context_));
  if (allows_other_build()) {
    identity["the program's checkpoint version"] = context_.checkpoint_version();
  } else {
    identity["the build of the program"] = fmt::format("{:016x}", Environment::get_executable_digest());
  }
  if (get_options().partitions != 0) identity["the option --partitions"] = std::to_string(get_options().partitions);
  return identity;
}

EnvironmentRecord Session::record_environment() {
  if (!std::exchange(is_simd_level_saved_, true)) save_simd_level(get_options().checkpoint_dir);
  return environment_->make_record();
}

bool Session::verify_environment(const EnvironmentRecord& saved) {
  return environment_->verify_and_adopt(saved, allows_other_build());
}

std::optional<std::filesystem::path> Session::claim_loop_directory(const std::string& name,
                                                                   std::uint64_t initial_digest) {
  environment_->begin_loop();
  std::string sanitized_name = name.empty() ? "_" : name.substr(0, 100);
  std::ranges::replace_if(sanitized_name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  // Loops on other threads begin in no fixed order, so they are distinguished by their initial state.
  const std::string name_with_digest = fmt::format("{}.{:016x}", sanitized_name, compute_digest(name, initial_digest));
  const std::string key =
      fmt::format("{}.{}", name_with_digest, ++loop_counts_[{get_thread_number(), name_with_digest}]);
  std::filesystem::path directory = std::filesystem::absolute(get_options().checkpoint_dir);
  if (is_main_thread()) {
    directory /= fmt::format("{}.{}", sanitized_name, ++loop_counts_[{main_thread_, sanitized_name}]);
    main_loop_ = current_loop;
  } else {
    directory /= key;
    has_loops_on_threads_ = true;
  }

  const auto [first, is_first] = loop_directories_.try_emplace(key, directory);
  if (is_first && !std::filesystem::exists(directory / ambiguous_marker_name)) return directory;
  const std::string cause = fmt::format(
      "several threads run a loop named {} from the same state, so a restart cannot distinguish them", name);
  create_marker(directory / ambiguous_marker_name);
  create_marker(first->second / ambiguous_marker_name);
  if (is_resumed_by_directory_[first->second]) {
    throw InputError(fmt::format("{}, and one has been resumed from {}. Run the job again, or give each its own name",
                                 cause, first->second.string()));
  }
  log::warning(cause + "; give each its own name to enable their checkpoints");
  return std::nullopt;
}

void Session::on_loop_ended(LoopId id) {
  // The body of the main thread's loop may have started this loop's thread.
  const auto main_loop = loops_.find(main_loop_);
  if (main_loop == loops_.end() || id <= main_loop_) return;
  for (const AccumulatorId accumulator : nodes_.accumulators().list_with_subtotal(id))
    main_loop->second->on_foreign_update(accumulator);
}

void Session::on_loop_started(const std::filesystem::path& directory, bool is_resumed) {
  is_resumed_by_directory_[directory] = is_resumed;
}

void Session::mark_job_completed() const {
  for (const auto& [directory, is_resumed] : is_resumed_by_directory_) Store::mark_job_completed(directory);
}

bool Session::poll_stop_request() {
  is_stopping_ = is_stopping_ || take_stop_request();
  return is_stopping_;
}

void Session::stop_if_all_saved(const std::string& description) const {
  if (!std::ranges::all_of(std::views::values(loops_), &LoopListener::is_saved_for_stop)) return;
  log::warning(
      fmt::format("stopped by SIGUSR1 at the checkpoint of {}; run the same command again to resume", description));
  // An exception would end only this thread, or wait for the others to finish their loops.
  if (has_loops_on_threads_) std::exit(requeue_exit_status);
  throw Exit{requeue_exit_status};
}

std::optional<Manifest> Session::resume(Store& store, CallSite site,
                                        const std::function<void(const Manifest&)>& verify) const {
  const auto verify_all = [&](const Manifest& manifest) {
    verify(manifest);
    verify_parts(driver_, manifest, site);
  };
  return store.resume(verify_all, [](const std::string& cause) { log::warning(cause + "; skipping this checkpoint"); });
}

void Session::retain_dataset(NodeId node, std::shared_ptr<const Dataset> dataset) {
  datasets_by_node_[node] = std::move(dataset);
}

std::shared_ptr<const Dataset> Session::find_dataset(NodeId node) {
  return datasets_by_node_.contains(node) ? datasets_by_node_.at(node) : nullptr;
}

void Session::release_unused_datasets() {
  std::erase_if(datasets_by_node_, [&](const auto& entry) { return !nodes_.contains(entry.first); });
}

}  // namespace rekindle::checkpoint
