#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <span>
#include <vector>

#include <rekindle/kernels.hpp>
#include <rekindle/transient.hpp>
#include <rekindle/vector.hpp>

namespace apps {

/// The distance bounds of each partition's rows from the previous k-means iteration. It is broadcast empty, and each
/// worker fills its own copy. Leads never change a result, so they need no lineage: another worker recomputes them.
class LeadStore {
 public:
  struct Limits {
    std::size_t partition_count = 0;
    std::size_t max_leads_per_partition = 0;
  };
  /// Consecutive rows of a partition, in one iteration.
  struct Batch {
    std::size_t partition = 0;
    std::int64_t iteration = 0;
    std::size_t first_row = 0;
    std::size_t row_count = 0;
  };

  LeadStore() = default;
  explicit LeadStore(Limits limits) : limits_(limits), slots_(limits.partition_count) {}

  /// Calls `update(leads)` for a prefix of `batch`, which may be empty. Each lead is either from the iteration before
  /// `batch.iteration`, or the default value. A task owns its partition's entry during the call, so it needs no lock,
  /// and an exception discards the entry.
  template <class Update>
  void update_leads(Batch batch, Update update) const {
    Slot& slot = slots_.at(batch.partition);
    std::unique_ptr<Entry> entry = slot.exchange_entry(nullptr);
    if (!entry) entry = std::make_unique<Entry>();
    update(entry->claim_leads(batch, limits_->max_leads_per_partition));
    slot.exchange_entry(std::move(entry));
  }

  template <class Archive>
  void save(Archive& archive) const {
    archive(limits_);
  }
  template <class Archive>
  void load(Archive& archive) {
    archive(limits_);
    slots_ = std::vector<Slot>(limits_->partition_count);
  }

 private:
  /// The first `updated_count` leads belong to `iteration`, and the others to the iteration before.
  struct Entry {
    std::span<rekindle::kernels::Lead> claim_leads(Batch batch, std::size_t max_lead_count) {
      if (batch.first_row == 0) {
        leads.resize(iteration + 1 == batch.iteration ? updated_count : 0);
        iteration = batch.iteration;
        updated_count = 0;
      }
      // Either the partition has more rows than leads, or another attempt at it has used the entry.
      if (batch.iteration != iteration || batch.first_row != updated_count) return {};
      updated_count = std::min(batch.first_row + batch.row_count, max_lead_count);
      if (leads.capacity() < updated_count) leads.reserve(std::bit_ceil(updated_count));
      if (leads.size() < updated_count) leads.resize(updated_count);
      return std::span(leads).first(updated_count).subspan(batch.first_row);
    }

    std::int64_t iteration = 0;
    std::size_t updated_count = 0;
    rekindle::Vector<rekindle::kernels::Lead> leads;
  };

  /// An owning pointer that threads exchange atomically.
  class Slot {
   public:
    Slot() = default;
    ~Slot() { exchange_entry(nullptr); }
    std::unique_ptr<Entry> exchange_entry(std::unique_ptr<Entry> entry) {
      return std::unique_ptr<Entry>(entry_.exchange(entry.release()));
    }

   private:
    std::atomic<Entry*> entry_ = nullptr;
  };

  rekindle::Transient<Limits> limits_;
  mutable std::vector<Slot> slots_;
};

}  // namespace apps
