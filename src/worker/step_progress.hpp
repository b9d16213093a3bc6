#pragma once

#include "protocol/tree_relay.hpp"
#include "worker/fetcher.hpp"

namespace rekindle::detail {

/// Advances a worker's fetches and waiting runs until none can go on, and adds their replies to `relay`. Calls
/// `enqueue(run, assignments)` for each run that can start.
template <class Enqueue>
void advance_worker_steps(StepSequencer& steps, Fetcher& fetcher, TreeRelay& relay, Enqueue enqueue) {
  for (bool has_ended_step = true; std::exchange(has_ended_step, false);) {
    for (reply::Fetched& fetched : fetcher.advance()) {
      relay.add_reply(std::move(fetched));
      has_ended_step = true;
    }
    while (const auto ready = steps.take_ready_run()) {
      if (ready->can_start) {
        enqueue(ready->run, ready->assignments);
        continue;
      }
      reply::Returned returned{ready->run.stage_id, {}};
      for (const Assignment& assignment : ready->assignments) returned.ranges.push_back(assignment.range);
      relay.add_reply(returned);
      has_ended_step = true;
    }
  }
}

}  // namespace rekindle::detail
