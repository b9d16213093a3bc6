#pragma once

#include <rekindle/detail/memory/bucket_writer.hpp>

namespace rekindle::detail {

/// Each record of `groups` follows a `RecordTag`, and the `bucket` of each slice is a group of 2^`shift` buckets.
/// Returns a copy of the records without their tags, in slices by bucket, which keeps the order within each bucket.
Block sort_tagged_records(Block groups, int shift);

}  // namespace rekindle::detail
