#pragma once

#include "worker/catalog.hpp"

// The contents of the chunks in which a worker fetches blocks.
namespace rekindle::detail {

/// Fills in `chunk`, apart from its slices, which this returns. Stops after about `max_bytes`.
Block select_slices(const transfer::Request& request, const Catalog& catalog, std::uint64_t max_bytes,
                    transfer::Chunk& chunk);

/// Adds `slices` to `chunk`. Large ones are not copied, and small ones are joined, so that they cost one transfer.
void pack_slices(const Block& slices, transfer::Chunk& chunk);
/// Removes the slices from `chunk`, without a copy.
Block unpack_slices(transfer::Chunk& chunk);

}  // namespace rekindle::detail
