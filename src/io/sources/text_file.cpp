#include <rekindle/rdd.hpp>

#include "io/text/line_reader.hpp"
#include "io/text/text_plan.hpp"

namespace rekindle {
namespace {

struct TextSource {
  using Record = std::string;
  static constexpr bool checks_input = true;
  std::vector<detail::FilePartition> file_partitions;

  std::size_t partitions() const { return file_partitions.size(); }
  CursorPtr<Record> open(std::size_t partition) const {
    return detail::make_cursor<Record>(
        [reader = detail::LineReader(file_partitions[partition])]() mutable { return reader.next(); });
  }
};

}  // namespace

Rdd<std::string> Context::text_file(const std::string& path, std::optional<std::int64_t> partitions,
                                    CallSite site) const {
  return source(TextSource{detail::plan_text_partitions(list_files(path), choose_partitions(partitions, 0))},
                "text_file", site);
}

}  // namespace rekindle
