#include "protocol/protocol.hpp"

namespace rekindle::detail {

std::vector<Assignment> command::Exchange::expand_destinations() const {
  std::vector<Assignment> owners;
  for (const auto [partitions, first_worker, worker_count] : destinations) {
    for (std::uint32_t i = 0; i < worker_count; ++i)
      owners.push_back({first_worker + static_cast<WorkerId>(i), get_even_slice(partitions, i, worker_count)});
  }
  return owners;
}

Multicast make_multicast(Command command, std::vector<Assignment> assignments) {
  if (!std::ranges::is_sorted(assignments, {}, &Assignment::worker))
    std::ranges::stable_sort(assignments, {}, &Assignment::worker);
  RangeSet workers;
  for (const Assignment& assignment : assignments) workers.insert(make_unit_range(assignment.worker));
  return {std::move(command), std::move(workers), std::move(assignments)};
}

}  // namespace rekindle::detail
