#include "checkpoint/durable_loop.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "checkpoint/digest.hpp"
#include "common/clock.hpp"
#include "common/log.hpp"
#include "driver/driver.hpp"

namespace rekindle::detail {

using namespace checkpoint;

namespace {

Identity make_loop_identity(const Session& session, const LoopState& state) {
  Identity identity = session.get_identity();
  identity["the state that the loop starts from"] = fmt::format("digest {:016x}", state.get_initial_digest());
  return identity;
}

}  // namespace

Loop::Durable::Durable(Session& session, std::string name, LoopState state, const std::filesystem::path& directory,
                       CallSite site)
    : session_(session),
      nodes_(session.get_nodes()),
      name_(std::move(name)),
      site_(site),
      state_(std::move(state)),
      store_(directory, make_loop_identity(session_, state_)),
      accumulator_keys_(nodes_, session_.get_main_thread()),
      last_outer_node_id_(session_.get_last_node_id()) {
  session_.add_loop(id_, *this);
}

Loop::Durable::~Durable() {
  BoundValues::end_iteration();
  session_.remove_loop(id_);
}

std::string Loop::Durable::describe_checkpoint(std::uint64_t iteration) const {
  return fmt::format("{} after iteration {}", name_, iteration);
}

Loop::Progress Loop::Durable::resume() {
  auto manifest = session_.resume(store_, site_, [&](const Manifest& candidate) { verify(candidate); });
  // A finished loop has no remaining iteration in which to compare its bound values.
  const bool is_unverifiable = !details_.bound_values.empty() && !session_.get_options().trust_bound_values;
  if (manifest && manifest->is_finished && is_unverifiable && store_.is_job_completed()) {
    log::info(fmt::format("restarting the loop {} from iteration 0, because its previous job completed", name_));
    manifest.reset();
    store_.discard_resumed_checkpoints();
  }
  if (manifest) {
    store_.translate_rejection([&] { load(*manifest); });
    log::info("resuming from the checkpoint of " + describe_checkpoint(manifest->iteration));
  } else {
    details_ = {};
    outer_nodes_.clear();
  }
  session_.on_loop_started(store_.get_directory(), manifest.has_value());
  last_save_seconds_ = get_steady_seconds();
  begin_iteration();
  return manifest ? Progress{manifest->iteration, manifest->is_finished} : Progress{};
}

void Loop::Durable::verify(const Manifest& manifest) {
  details_ = {};
  is_same_build_ = false;
  outer_nodes_.clear();
  if (manifest.version == 1) return accumulator_keys_.require_no_accumulators();
  details_ = from_bytes<Details>(manifest.details);
  is_same_build_ = session_.verify_environment(details_.environment);
  if (is_same_build_ && details_.initial_lineage != state_.get_initial_lineage()) {
    throw Mismatch{"the lineage of the RDDs that the loop starts from",
                   fmt::format("digest {:016x}", details_.initial_lineage),
                   fmt::format("digest {:016x}", state_.get_initial_lineage())};
  }
  for (const NodeId id : NodeFinder(nodes_, is_same_build_).match_outer_nodes(details_.outer_nodes)) {
    if (id != 0) outer_nodes_[id] = make_outer_node(nodes_, id);
  }
  if (!details_.unresumable_reason.empty()) throw Unresumable{details_.unresumable_reason};
  if (is_same_build_) return;
  details_.bound_values.clear();
  const NodeFinder finder(nodes_, false);
  for (SavedUpdate& saved : details_.outer_updates) {
    if (const NodeId id = finder.find(saved.node); id != 0) saved.node = nodes_.at(id).fingerprint;
  }
}

void Loop::Durable::load(const Manifest& manifest) {
  accumulator_keys_.restore_updates(details_.outer_updates, id_, is_same_build_);
  accumulator_keys_.restore_updates(details_.subtotals, id_, is_same_build_);
  const std::vector<NodeId> nodes = state_.load(manifest);
  for (const auto& [node, fingerprint] : std::views::zip(nodes, details_.dataset_fingerprints))
    nodes_.at(node).fingerprint.lineage = fingerprint.lineage;
  bound_values_ = BoundValues(details_.bound_values);
}

void Loop::Durable::begin_iteration() {
  is_in_body_ = true;
  bound_values_.begin_iteration();
}

void Loop::Durable::end_iteration(Progress progress) {
  if (rejection_) std::rethrow_exception(rejection_);
  is_in_body_ = false;
  // After the last iteration the program may be about to finish, so a stop request is deferred to the next loop.
  const bool is_stopping = !progress.is_finished && session_.poll_stop_request();
  const bool is_due = get_steady_seconds() - last_save_seconds_ >= session_.get_options().checkpoint_every_seconds;
  if (progress.is_finished || is_due || (is_stopping && !is_saved_for_stop)) save(progress);
  is_saved_for_stop = is_stopping;
  if (is_stopping) session_.stop_if_all_saved(describe_checkpoint(progress.iteration));
  begin_iteration();
}

void Loop::Durable::save(Progress progress) {
  Manifest manifest{.iteration = progress.iteration, .is_finished = progress.is_finished};
  const std::vector<NodeId> nodes = state_.save(store_, manifest);
  details_.initial_lineage = state_.get_initial_lineage();
  details_.outer_nodes.assign_range(std::views::values(outer_nodes_));
  details_.bound_values = bound_values_.list_values();

  details_.subtotals.clear();
  for (auto& [id, bytes] : nodes_.accumulators().get_subtotals(id_)) {
    if (auto saved = accumulator_keys_.make_saved_update({.accumulator = id, .bytes = std::move(bytes)})) {
      details_.subtotals.push_back(std::move(*saved));
    } else {
      on_unsaved_effect("it adds to an accumulator that another loop, or a thread other than the main one, created");
    }
  }

  // The fingerprints of later nodes depend on the loop's result, which is represented by a digest of its inputs.
  std::uint64_t result_digest =
      compute_digest(fmt::format("{} {}", store_.get_identity(), progress.iteration), details_.initial_lineage);
  for (const OuterNode& outer : details_.outer_nodes)
    result_digest = compute_digest(outer.fingerprint.lineage, result_digest);
  for (const BoundValue& value : details_.bound_values)
    result_digest = compute_digest(to_bytes(value.first_words), result_digest);
  details_.dataset_fingerprints.clear();
  for (const NodeId node : nodes) {
    Fingerprint& fingerprint = nodes_.at(node).fingerprint;
    if (progress.is_finished && fingerprint.lineage == 0)
      fingerprint.lineage = compute_digest(details_.dataset_fingerprints.size(), result_digest);
    details_.dataset_fingerprints.push_back(fingerprint);
  }

  details_.environment = session_.record_environment();
  manifest.details = to_bytes(details_);
  session_.release_unused_datasets();
  store_.commit(std::move(manifest));
  last_save_seconds_ = get_steady_seconds();
}

void Loop::Durable::on_node(const NodeSpec& spec, const RddNode& node) {
  if (!is_in_body_) return;
  for (const Dependency& dependency : node.dependencies) {
    const NodeId id = dependency.parent;
    if (id <= last_outer_node_id_ && nodes_.at(id).fingerprint.lineage != 0 && !outer_nodes_.contains(id))
      outer_nodes_[id] = make_outer_node(nodes_, id);
  }
  const std::string_view bytes = get_identity_bytes(spec);
  const bool sets_partition_count = !spec.inputs.empty() && spec.inputs[0].parent->partitions != node.partition_count;
  if (current_loop != id_ || (bytes.empty() && spec.supplied.empty() && !sets_partition_count)) return;
  const std::uint64_t operator_key = compute_digest(spec.code.factory, compute_digest(spec.name, spec.site.line));
  const std::uint64_t digest = compute_digest(bytes, sets_partition_count ? node.partition_count : 0);
  const auto use_count = bound_values_.record_operator(operator_key, compute_supplied_digest(spec, digest));
  if (!use_count || session_.get_options().trust_bound_values) return;
  rejection_ = std::make_exception_ptr(
      InputError(fmt::format("the checkpoint in {} may belong to another job\n  {} at {}:{} had one value in all of "
                             "its {} earlier uses, and has a different value now\n"
                             "If a parameter has changed, remove that directory or choose another --checkpoint-dir. "
                             "If the program itself changes the value in this iteration, run the command again with "
                             "--trust-bound-values.",
                             store_.get_directory().string(), spec.name,
                             std::filesystem::path(spec.site.file).filename().string(), spec.site.line, *use_count)));
  std::rethrow_exception(rejection_);
}

void Loop::Durable::on_outer_update(const AccumulatorUpdate& update) {
  auto saved = accumulator_keys_.make_saved_update(update);
  if (saved && saved->node.lineage != 0) return details_.outer_updates.push_back(std::move(*saved));
  on_unsaved_effect("it adds to an accumulator through an RDD or accumulator that a resumed run cannot identify");
}

void Loop::Durable::on_foreign_update(AccumulatorId id) {
  if (accumulator_keys_.contains(id)) on_unsaved_effect("another thread added to an accumulator while it ran");
}

void Loop::Durable::on_unsaved_effect(const std::string& reason) {
  if (!details_.unresumable_reason.empty()) return;
  details_.unresumable_reason = fmt::format("the loop {} cannot be resumed, because {}", name_, reason);
  log::warning(details_.unresumable_reason);
}

}  // namespace rekindle::detail
