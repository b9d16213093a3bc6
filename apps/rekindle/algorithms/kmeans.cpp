#include "algorithms/kmeans.hpp"

#include <rekindle/random.hpp>

#include "algorithms/lead_store.hpp"
#include "algorithms/weighted_kmeans.hpp"

namespace apps {
namespace {

namespace kernels = rk::kernels;

struct ClusterTotals {
  rk::Row sums;
  std::vector<std::int64_t> counts;
  std::size_t row_count = 0;
};

/// The inputs of one iteration of Lloyd's algorithm.
struct LloydStep {
  std::int64_t iteration = 0;
  kernels::Centers centers;
  kernels::Displacements displacements;
};

void add_counts(std::vector<std::int64_t>& total, const std::vector<std::int64_t>& part) {
  std::ranges::transform(total, part, total.begin(), std::plus<>());
}

/// The number of rows per partition that may have a `Lead`, such that leads take at most 1/8 of the workers' budgets.
std::size_t get_max_lead_count(const rk::Context& ctx, std::size_t partition_count) {
  std::uint64_t bytes = 0;
  for (const rk::RankInfo& rank : ctx.cluster().ranks) bytes += rank.threads > 0 && !rank.spare ? rank.budget_bytes : 0;
  return std::bit_floor(bytes / 8 / std::max<std::size_t>(1, partition_count) / sizeof(kernels::Lead));
}

/// `totals` covers the rows of this partition that precede `rows`.
void add_to_nearest_centers(ClusterTotals& totals, kernels::Rows rows, const LloydStep& step, const LeadStore& store) {
  const LeadStore::Batch batch{rk::this_partition(), step.iteration, totals.row_count, rows.size()};
  totals.row_count += rows.size();
  store.update_leads(batch, [&](std::span<kernels::Lead> leads) {
    if (leads.empty()) return;
    kernels::add_to_nearest(rows.first(leads.size()), step.centers, step.displacements, leads, totals.sums,
                            totals.counts);
    rows = rows.subspan(leads.size());
  });
  if (!rows.empty()) kernels::add_to_nearest(rows, step.centers, totals.sums, totals.counts);
}

rk::Row flatten_rows(const std::vector<rk::Row>& rows) {
  rk::Row all;
  for (const rk::Row& row : rows) all.insert(all.end(), row.begin(), row.end());
  return all;
}

rk::Row choose_random_point(const rk::Rdd<rk::Row>& points, std::uint64_t seed) {
  using Candidate = std::pair<double, rk::Row>;
  const auto draw = [seed](rk::Records<rk::Row>& rows, rk::Emit<Candidate>& emit) {
    rk::Random random(seed, rk::this_partition());
    Candidate selected(-1, {});
    for (const rk::RowView row : rows) {
      if (const double priority = random.uniform(); priority > selected.first) selected = {priority, row};
    }
    emit(selected);
  };
  return points.map_partitions<Candidate>(draw).max().second;
}

/// Samples each point with a probability of `rate` times its squared distance.
rk::Row sample_far_points(const rk::Rdd<rk::Row>& points, const rk::Rdd<Nearest>& nearest, double rate,
                          std::uint64_t seed) {
  const auto sample = [rate, seed](rk::Records<rk::Row>& rows, rk::Records<Nearest>& known, rk::Emit<rk::Row>& emit) {
    rk::Random random(seed, rk::this_partition());
    auto distance = known.begin();
    for (const rk::RowView row : rows) {
      if (random.uniform() < rate * distance->squared_distance) emit(row);
      ++distance;
    }
  };
  return flatten_rows(points.zip_partitions<rk::Row>(nearest, sample).collect());
}

/// The nearer of each point's two assignments. The labels of `added` are offset by `first_label`.
rk::Rdd<Nearest> merge_assignments(const rk::Rdd<Nearest>& known, const rk::Rdd<Nearest>& added,
                                   std::int64_t first_label) {
  return known.zip_partitions<Nearest>(
      added,
      [first_label](rk::Records<Nearest>& known_points, rk::Records<Nearest>& added_points, rk::Emit<Nearest>& emit) {
        auto other = added_points.begin();
        for (const Nearest& old : known_points) {
          const Nearest candidate{first_label + other->label, other->squared_distance};
          emit(candidate.squared_distance < old.squared_distance ? candidate : old);
          ++other;
        }
      });
}

}  // namespace

rk::Row take_first_rows(const rk::Rdd<rk::Row>& points, std::size_t k) {
  return flatten_rows(points.take(static_cast<std::int64_t>(k)));
}

rk::Row choose_parallel_seeds(const rk::Rdd<rk::Row>& points, std::size_t k, std::uint64_t seed) {
  constexpr int sampling_iterations = 5;
  constexpr double oversampling = 2;
  rk::Random seeds(seed);
  rk::Row candidates = choose_random_point(points, seeds());
  const std::size_t width = candidates.size();
  rk::Rdd<Nearest> nearest = assign_to_centers(points, {candidates, width}).cache();
  Clusters clusters = measure_clusters(nearest, 1);
  const auto count_distinct = [&] { return clusters.sizes.size() - std::ranges::count(clusters.sizes, 0); };
  for (int iteration = 0; std::isnormal(clusters.inertia) && (iteration < sampling_iterations || count_distinct() < k);
       ++iteration) {
    const rk::Row added = sample_far_points(points, nearest, oversampling * k / clusters.inertia, seeds());
    if (added.empty()) continue;
    const rk::Rdd<Nearest> previous = nearest;
    nearest =
        merge_assignments(previous, assign_to_centers(points, {added, width}), std::ssize(clusters.sizes)).cache();
    candidates.insert(candidates.end(), added.begin(), added.end());
    clusters = measure_clusters(nearest, candidates.size() / width);
    previous.unpersist();
  }
  nearest.unpersist();
  return fit_weighted_kmeans(candidates, clusters.sizes, k, seeds());
}

KMeansFit fit_kmeans(rk::Context& ctx, const rk::Rdd<rk::Row>& points, rk::Row centers, std::size_t width,
                     const Convergence& convergence, double variance) {
  if (convergence.max_iterations == 0) return {std::move(centers)};
  const std::size_t partition_count = points.get_num_partitions();
  const auto store = ctx.broadcast(LeadStore({partition_count, get_max_lead_count(ctx, partition_count)}));
  const auto add_batch = [](ClusterTotals& totals, kernels::Rows rows, const LloydStep& step,
                            const rk::Broadcast<LeadStore>& leads) {
    add_to_nearest_centers(totals, rows, step, *leads);
  };
  const auto merge = [](ClusterTotals& total, const ClusterTotals& part) {
    add_rows(total.sums, part.sums);
    add_counts(total.counts, part.counts);
    total.row_count += part.row_count;
  };
  const ClusterTotals zero{rk::Row(centers.size()), std::vector<std::int64_t>(centers.size() / width)};
  // Not loop state: no leads exist in the first iteration of a resumed run, so any previous centres are valid then.
  LloydStep step{.centers = {centers, width}};
  return ctx.iterate("kmeans", KMeansFit{std::move(centers)}, [&](KMeansFit& fit) {
    const kernels::Centers current(fit.centers, width);
    step = {fit.iteration_count, current, {step.centers, current}};
    const ClusterTotals totals = points.aggregate_batches(zero, add_batch, merge, step, store);
    const rk::Row previous = fit.centers;
    for (std::size_t i = 0; i < previous.size(); ++i) {
      if (const std::int64_t count = totals.counts[i / width]; count > 0) fit.centers[i] = totals.sums[i] / count;
    }
    fit.shift = kernels::squared_distance(fit.centers, previous) / variance;
    convergence.on_iteration(++fit.iteration_count, fit.shift);
    return convergence.should_continue(fit.iteration_count, fit.shift);
  });
}

rk::Rdd<Nearest> assign_to_centers(const rk::Rdd<rk::Row>& points, const kernels::Centers& centers) {
  const auto search = [](rk::Records<rk::Row>& rows, rk::Emit<Nearest>& emit, const kernels::Centers& all) {
    std::vector<std::uint32_t> labels;
    for (auto batch = rows.next_batch(); !batch.empty(); batch = rows.next_batch()) {
      labels.resize(batch.size());
      kernels::nearest_centers(batch, all, labels);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        emit(Nearest{labels[i], kernels::squared_distance(batch[i], all[labels[i]])});
      }
    }
  };
  return points.map_partitions<Nearest>(search, centers);
}

rk::Rdd<std::int32_t> extract_labels(const rk::Rdd<Nearest>& assigned) {
  return assigned.map([](const Nearest& point) { return static_cast<std::int32_t>(point.label); });
}

Clusters measure_clusters(const rk::Rdd<Nearest>& assigned, std::size_t k) {
  return assigned.aggregate(
      Clusters{std::vector<std::int64_t>(k)},
      [](Clusters& total, const Nearest& point) {
        ++total.sizes[point.label];
        total.inertia += point.squared_distance;
      },
      [](Clusters& total, const Clusters& part) {
        add_counts(total.sizes, part.sizes);
        total.inertia += part.inertia;
      });
}

}  // namespace apps
