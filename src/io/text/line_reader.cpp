#include "io/text/line_reader.hpp"

#include <algorithm>
#include <optional>

#include <rekindle/error.hpp>

#include "io/file_system/input_stream.hpp"
#include "io/text/line_splitter.hpp"

namespace rekindle::detail {
namespace {

void check_text_format(const InputFile& file, PeekableStream& stream) {
  if (!is_text_format(identify_stream(stream))) reject_format(file, "text");
}

[[noreturn]] void reject_binary_line(const InputFile& file, std::uint64_t line_number) {
  if (!is_text_format(identify_format(file))) reject_format(file, "text");
  throw InputError(LineLocation{file.path, line_number}.to_string() +
                   ": the line is binary data, not text: it contains NUL bytes and control characters");
}

class SplitReader {
 public:
  SplitReader(const FileSplit& split, LineSplitter& splitter) : file_(split.file), splitter_(splitter) {
    if (split.is_plain_text && split.begin > 0) {
      stream_ = open_file_stream(file_, split.begin - 1);
      splitter_.start(*stream_, split.begin, split.end);
      return;
    }
    DecodedFile decoded = open_decoded_file(file_);
    // A leading run of NUL bytes may span many splits, so only the first split scans it.
    if (split.begin == 0 || !decoded.stream->peek(1).starts_with('\0')) check_text_format(split.file, *decoded.stream);
    // The splitter counts offsets from the end of that run. The line that it precedes belongs to the first split.
    const std::uint64_t nul_count = decoded.stream->get_offset();
    std::uint64_t end = split.end > nul_count ? split.end - nul_count : std::min<std::uint64_t>(split.end, 1);
    if (decoded.compression != Compression::none || decoded.is_utf16) end = split.begin == 0 ? LineSplitter::no_end : 0;
    stream_ = split.begin == 0 ? std::move(decoded.stream) : open_file_stream(file_, split.begin - 1);
    splitter_.start(*stream_, split.begin, end);
  }

  std::span<const Text> next() {
    const auto lines = splitter_.next();
    if (lines.empty()) file_.check_unchanged();
    return lines;
  }

 private:
  OpenFile file_;
  LineSplitter& splitter_;
  std::unique_ptr<InputStream> stream_;
};

}  // namespace

struct LineReader::State {
  FilePartition partition;
  std::size_t split_index = 0;
  std::uint64_t lines_before_batch = 0;
  std::size_t batch_size = 0;
  LineSplitter splitter;
  std::optional<SplitReader> reader;
};

LineReader::LineReader(const FilePartition& partition) : state_(std::make_unique_for_overwrite<State>()) {
  state_->partition = partition;
}
LineReader::LineReader(LineReader&&) noexcept = default;
LineReader& LineReader::operator=(LineReader&&) noexcept = default;
LineReader::~LineReader() = default;

std::span<const Text> LineReader::next() {
  for (State& state = *state_; state.split_index < state.partition.splits.size(); ++state.split_index) {
    const FileSplit& split = state.partition.splits[state.split_index];
    if (!state.reader) state.reader.emplace(split, state.splitter);
    const auto lines = state.reader->next();
    state.lines_before_batch += state.batch_size;
    state.batch_size = lines.size();
    for (std::size_t i = 0; state.splitter.has_seen_nul() && i < lines.size(); ++i) {
      if (find_binary_line(lines[i]) != std::string_view::npos) reject_binary_line(split.file, locate_line(i).number);
    }
    if (!lines.empty()) return lines;
    state.reader.reset();
    state.lines_before_batch = 0;
  }
  return {};
}

LineLocation LineReader::locate_line(std::size_t index) const {
  const auto& split = state_->partition.splits.at(state_->split_index);
  LineLocation location{split.file.path, state_->lines_before_batch + index + 1};
  if (split.begin == 0) return location;
  LineReader prefix_reader(FilePartition{{{split.file, 0, split.begin}}});
  while (const auto count = prefix_reader.next().size()) location.number += count;
  return location;
}

std::string LineLocation::to_string() const { return path + ":" + std::to_string(number); }

std::string read_text(const InputFile& file) {
  constexpr std::size_t min_free_bytes = 256;
  const OpenFile open_file(file);
  const auto stream = open_decoded_file(open_file).stream;
  check_text_format(file, *stream);
  std::string text(file.size_bytes + min_free_bytes, '\0');
  std::size_t size = 0;
  while (const auto byte_count = stream->read(text.data() + size, text.size() - size)) {
    size += byte_count;
    if (text.size() - size < min_free_bytes) text.resize(2 * text.size());
  }
  open_file.check_unchanged();
  text.resize(size);
  if (const std::size_t offset = find_binary_line(text); offset != text.npos) {
    reject_binary_line(file, 1 + std::ranges::count(std::string_view(text).substr(0, offset), '\n'));
  }
  return text;
}

}  // namespace rekindle::detail
