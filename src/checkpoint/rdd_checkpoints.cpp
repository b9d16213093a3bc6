#include "checkpoint/rdd_checkpoints.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

#include "checkpoint/digest.hpp"
#include "checkpoint/parts.hpp"
#include "driver/driver.hpp"

namespace rekindle {
namespace checkpoint {

using namespace detail;

void RddCheckpoints::checkpoint_rdd(const NodePtr& node, const RecordFormat& format, CallSite site) {
  const std::filesystem::path directory = session_.get_options().checkpoint_dir;
  if (directory.empty()) throw InputError("checkpoint() requires --checkpoint-dir");

  // A restart can identify only calls that occur in a fixed order.
  if (current_loop != 0 || !session_.is_main_thread()) {
    if (session_.find_dataset(node->id)) return;
    if (!temporary_store_) temporary_store_.emplace(directory / "temporary", Identity{});
    write_dataset(*temporary_store_, node, format, site);
    session_.release_unused_datasets();
    return temporary_store_->remove_unused_files();
  }

  if (!store_) {
    store_.emplace(directory / "rdds", session_.get_identity());
    store_->translate_rejection([&] { open_store(site); });
  }
  const int line = session_.allows_other_build() ? 0 : site.line;  // other builds may have other lines
  const std::string properties =
      fmt::format("{} {} {} {}", session_.get_identity(), format.type_name, line, node->partitions);
  const Call call{++call_count_, compute_digest(properties)};
  if (call_count_ <= call_count_before_restart_)
    return store_->translate_rejection([&] { resume_call(call, node, format); });

  if (const auto dataset = session_.find_dataset(node->id); !dataset || !store_->contains(*dataset)) {
    const AccumulatorKeys keys(session_.get_nodes(), session_.get_main_thread());
    const struct StopRecording {
      const AccumulatorKeys*& keys;
      ~StopRecording() { keys = nullptr; }
    } stop_recording{recording_keys_};
    recording_keys_ = &keys;
    write_dataset(*store_, node, format, site);
  }
  saved_[call] = node->id;
  commit_manifest();
  if (session_.poll_stop_request()) session_.stop_if_all_saved("an RDD");
}

void RddCheckpoints::on_update(const AccumulatorUpdate& update) {
  if (recording_keys_ == nullptr) return;
  if (auto saved = recording_keys_->make_saved_update(update); saved && saved->node.lineage != 0) {
    details_.updates.emplace_back(call_count_, std::move(*saved));
  } else {
    details_.unresumable_reason =
        "it does not store the updates to an accumulator that a loop or another thread created";
  }
}

void RddCheckpoints::open_store(CallSite site) {
  const auto manifest = session_.resume(*store_, site, [&](const Manifest& candidate) {
    details_ = candidate.version == 1 ? Details{} : from_bytes<Details>(candidate.details);
    is_same_build_ = candidate.version != 1 && session_.verify_environment(details_.environment);
    if (!details_.unresumable_reason.empty()) throw Unresumable{details_.unresumable_reason};
  });
  if (!manifest) {
    details_ = {};
    return;
  }
  call_count_before_restart_ = manifest->iteration;
  resumed_version_ = manifest->version;
  const auto calls = from_bytes<std::vector<Call>>(manifest->values);
  for (std::size_t index = 0; index < calls.size(); ++index) {
    resumable_[calls[index]] = {manifest->datasets.at(index),
                                is_same_build_ ? std::optional(details_.lineages.at(index)) : std::nullopt};
  }
}

void RddCheckpoints::resume_call(const Call& call, const NodePtr& node, const RecordFormat& format) {
  Nodes& nodes = session_.get_nodes();
  const AccumulatorKeys keys(nodes, session_.get_main_thread());
  if (resumed_version_ == 1) keys.require_no_accumulators();
  const auto found = resumable_.lower_bound({call_count_, 0});
  const bool is_superseded = found == resumable_.end() || found->first.first != call_count_;
  if (!is_superseded) {
    if (resumed_version_ == 1 && node->partitioning.partitions != 0 && !format.is_partitioned_as_in_format_1)
      throw Unresumable{"format version 1 partitioned the keys of " + nodes.describe(node->id) + " differently"};
    const std::uint64_t lineage = nodes.at(node->id).fingerprint.lineage;
    if (found->first != call || found->second.lineage.value_or(lineage) != lineage)
      throw Mismatch{nodes.describe(node->id) + " has other input, arguments or lineage"};
  }
  const auto updates =
      std::ranges::equal_range(details_.updates, call_count_, {}, [](const auto& entry) { return entry.first; });
  keys.restore_updates({std::from_range, std::views::values(updates)}, 0, is_same_build_);
  if (is_superseded) return;
  read_from_dataset(resumable_.extract(found).mapped().dataset, node, format);
  saved_[call] = node->id;
}

void RddCheckpoints::write_dataset(Store& store, const NodePtr& node, const RecordFormat& format, CallSite site) {
  const auto dataset = store.create_dataset();
  write_parts(node, format, site, *dataset);
  read_from_dataset(dataset, node, format);
}

void RddCheckpoints::read_from_dataset(std::shared_ptr<const Dataset> dataset, const NodePtr& node,
                                       const RecordFormat& format) {
  redefine(node, "checkpoint", format.make_reader_code(make_saved_parts(*dataset)));
  session_.retain_dataset(node->id, std::move(dataset));
}

/// The manifest lists every checkpointed RDD that the program still needs.
void RddCheckpoints::commit_manifest() {
  session_.release_unused_datasets();
  std::erase_if(saved_, [&](const auto& entry) {
    const auto dataset = session_.find_dataset(entry.second);
    return !dataset || !store_->contains(*dataset);
  });
  Manifest manifest{.iteration = call_count_};
  std::vector<Call> calls;
  details_.lineages.clear();
  for (const auto& [call, node] : saved_) {
    calls.push_back(call);
    manifest.datasets.push_back(session_.find_dataset(node));
    details_.lineages.push_back(session_.get_nodes().at(node).fingerprint.lineage);
  }
  manifest.values = to_bytes(calls);
  details_.environment = session_.record_environment();
  manifest.details = to_bytes(details_);
  store_->commit(std::move(manifest));
}

}  // namespace checkpoint

void detail::checkpoint_node(const NodePtr& node, const RecordFormat& format, CallSite site) {
  const DriverLock driver(node->driver);
  driver->checkpoint_session->get_rdd_checkpoints().checkpoint_rdd(node, format, site);
}

std::optional<std::string> detail::get_checkpoint_directory(const NodePtr& node) {
  const DriverLock driver(node->driver);
  const auto dataset = driver->checkpoint_session->find_dataset(node->id);
  return dataset ? std::optional(dataset->directory.string()) : std::nullopt;
}

}  // namespace rekindle
