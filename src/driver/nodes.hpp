#pragma once

#include <rekindle/shared.hpp>

#include "driver/accumulators.hpp"
#include "scheduler/graph.hpp"

namespace rekindle::detail {

/// Recognises a node in another run of the same job. It is computed only if the run keeps checkpoints.
struct Fingerprint {
  /// Of the operator, its arguments and its ancestors; 0 if unknown. Comparable within one build only.
  std::uint64_t lineage = 0;
  /// Of the node's name and its ordinal among those so named on the main thread outside loops; 0 elsewhere.
  std::uint64_t position = 0;
  /// The same on any other thread. It is only a hint, as a thread of a pool may have run other work before.
  std::uint64_t thread_position = 0;
  /// Of a broadcast's encoded value, unless that is empty; otherwise 0.
  std::uint64_t broadcast_value = 0;
};

/// The driver's data of a node, which the scheduler's `RddNode` does not need.
struct DriverNode {
  std::string name;
  CallSite site;
  /// The encoded `command::Define`.
  Message definition = {};
  std::function<Code()> prepare = {};
  /// The encoded `command::Supply` of each partition.
  std::vector<Message> supplies = {};
  /// Neither it nor an ancestor waits for `prepare`.
  bool is_prepared = true;
  /// The loop in whose body it was created.
  LoopId loop = 0;
  std::uint64_t thread = get_thread_number();
  Fingerprint fingerprint = {};
};

/// The driver's lineage: code, names and accumulator updates by node, kept in step with the scheduler's graph.
class Nodes {
 public:
  Nodes(DriverPtr driver, Graph& graph) : driver_(std::move(driver)), graph_(graph) {}

  NodePtr add(NodeSpec spec);
  void redefine(NodeId node_id, const char* name, Code code);
  /// Marks `node` as pure, and the ancestors that the same call created.
  void declare_pure(NodeId node_id);
  void declare_new_nodes_pure() { are_new_nodes_pure_ = true; }
  /// Runs the `prepare` functions of the node and its ancestors, oldest first.
  void prepare(NodeId node_id);
  /// Erases the records of the nodes that the graph has forgotten. Their commands must have been sent.
  void sweep();

  DriverNode& at(NodeId node_id) { return records_.at(node_id); }
  /// False for a node that has been forgotten or belongs to another run.
  bool contains(NodeId node_id) const { return records_.contains(node_id); }
  NodeInfo info(NodeId node_id);
  /// As "map at main.cpp:12".
  std::string describe(NodeId node_id);

  const std::unordered_map<NodeId, DriverNode>& records() const { return records_; }

  Accumulators& accumulators() { return accumulators_; }
  void record_update(AccumulatorUpdate update);

  /// Called for each new node, with the code and the supplied data still in `spec`.
  std::function<void(const NodeSpec& spec, const RddNode& node, DriverNode& driver_node)> on_add;

 private:
  void define(NodeId node_id, Code code);

  DriverPtr driver_;
  Graph& graph_;
  bool are_new_nodes_pure_ = false;
  std::unordered_map<NodeId, DriverNode> records_;
  Accumulators accumulators_{[this](NodeId node_id, std::int64_t bytes) {
    if (RddNode* node = graph_.find(node_id)) graph_.add_retained_bytes(*node, bytes);
  }};
};

}  // namespace rekindle::detail
