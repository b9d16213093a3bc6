#pragma once

#include <rekindle/detail/io/pipe_process.hpp>
#include <rekindle/detail/operators/inputs.hpp>
#include <rekindle/detail/operators/nodes.hpp>
#include <rekindle/detail/operators/save_parts.hpp>
#include <rekindle/detail/serialization/text_form.hpp>

// The operators that write records as lines of text.
namespace rekindle::detail {

template <class T>
struct SaveText {
  static constexpr PartFormat format = PartFormat::text;
  PartTarget target;

  Block materialize(Scope& scope) const {
    PartWriter file(*target.directory, scope.partition);
    read_input<T>(scope).for_each([&](Arg<T> record) {
      write_as_text<T>(file, record);
      file.write('\n');
    });
    return finish_part(file, scope.partition, target);
  }
};

/// `Line` and `Process` are template parameters so that including this header instantiates nothing for them.
template <class T, class Line = std::string, class Process = PipeProcess>
struct Pipe {
  std::string command;
  Environment environment;
  bool skips_empty_partitions = false;

  CursorPtr<Line> open(Scope& scope) const {
    const auto input = std::make_shared<Records<T>>(read_input<T>(scope));
    const bool is_skipped = skips_empty_partitions && input->peek().empty();
    const auto append_input = [input](std::string& text) {
      StringWriter out{text};
      for (Arg<T> record : input->next_batch()) {
        write_as_text<T>(out, record);
        out.write('\n');
      }
      return !text.empty();
    };
    auto process = is_skipped ? nullptr : std::make_unique<Process>(command, environment, append_input, [&scope] {
      scope.task.check_cancelled();
    });
    return make_cursor<Line>(
        [process = std::move(process)] { return process ? process->next() : std::span<const Text>(); });
  }
};

}  // namespace rekindle::detail
