#include "checkpoint/manifest.hpp"

#include <fmt/format.h>

#include <rekindle/detail/serialization/codec.hpp>

#include "checkpoint/checkpoint_file.hpp"

namespace rekindle::checkpoint {

std::string make_part_name(std::uint64_t partition, std::uint64_t checksum) {
  return fmt::format("part-{:05}-{:016x}", partition, checksum);
}

void write_manifest(const Manifest& manifest, const std::filesystem::path& path) {
  CheckpointFileWriter file(path.parent_path());
  detail::FrameWriter& frames = file.get_frames();
  frames.write_number(manifest.iteration);
  frames.write_number(manifest.is_finished ? 1 : 0);
  frames.write_number(manifest.identity.size());
  for (const auto& [name, value] : manifest.identity) {
    frames.write_frame(name);
    frames.write_frame(value);
  }
  frames.write_frame(manifest.values);
  frames.write_number(manifest.datasets.size());
  for (const auto& dataset : manifest.datasets) {
    frames.write_frame(dataset->directory.filename().native());
    frames.write_frame(dataset->layout);
    frames.write_number(dataset->checksums.size());
    for (const auto checksum : dataset->checksums) frames.write_number(checksum);
    frames.write_frame(detail::to_bytes(dataset->bundle_offsets));
  }
  frames.write_frame(manifest.details);
  frames.write_number(manifest.has_legacy_partition_counts ? 1 : 0);
  file.publish(path.filename());
}

Manifest read_manifest(const std::filesystem::path& path) {
  CheckpointFileReader file(path);
  detail::FrameReader& frames = file.get_frames();
  Manifest manifest;
  manifest.version = frames.get_version();
  manifest.iteration = frames.read_number();
  manifest.is_finished = frames.read_number() != 0;
  for (auto property_count = frames.read_number(); property_count > 0; --property_count) {
    const std::string name = frames.read_string();
    manifest.identity[name] = frames.read_string();
  }
  manifest.values = frames.read_string();
  for (auto dataset_count = frames.read_number(); dataset_count > 0; --dataset_count) {
    auto dataset = std::make_shared<Dataset>();
    dataset->directory = path.parent_path() / frames.read_string();
    dataset->layout = frames.read_string();
    for (auto part_count = frames.read_number(); part_count > 0; --part_count)
      dataset->checksums.push_back(frames.read_number());
    if (manifest.version >= 3)
      dataset->bundle_offsets = detail::from_bytes<std::vector<std::uint64_t>>(frames.read_string());
    manifest.datasets.push_back(std::move(dataset));
  }
  if (manifest.version >= 2) manifest.details = frames.read_string();
  manifest.has_legacy_partition_counts = manifest.version < 3 || frames.read_number() != 0;
  frames.read_end_marker();
  return manifest;
}

}  // namespace rekindle::checkpoint
