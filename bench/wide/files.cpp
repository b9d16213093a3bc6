#include <fmt/format.h>
#include <zlib.h>

#include <charconv>

#include <rekindle/hdf5.hpp>
#include <rekindle/matrix_market.hpp>
#include <rekindle/table.hpp>

#include "wide/survey.hpp"
#include "wide/temporary_directory.hpp"

namespace bench::wide {
namespace {

template <class Visit>
Int for_each_line(const fs::path& file, Visit visit) {
  std::ifstream in(file);
  Int count = 0;
  for (std::string line; std::getline(in, line); ++count) visit(line);
  return count;
}

std::string read_file(const fs::path& file) {
  std::string bytes(fs::file_size(file), 0);
  std::ifstream(file).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

void survey_lines(Survey& survey, const TemporaryDirectory& directory) {
  const Input<std::string> input(
      survey, survey.ctx.range(0, survey.record_count).map([](Int i) { return std::to_string(splitmix64(i)); }));
  const fs::path plain = directory.path / "plain";
  const auto write_lines = [&] {
    std::ofstream out(directory.get_unused_path("plain"));
    for (const std::string& line : input.items) out << line << '\n';
    return 1;
  };
  const auto read_lines = [&] { return for_each_line(plain, [](const std::string&) {}); };
  const auto save_text = [&] {
    input.rdd.save_as_text_file(directory.get_unused_path("text"));
    return 1;
  };
  const auto save_objects = [&] {
    input.rdd.save_as_object_file(directory.get_unused_path("objects"));
    return 1;
  };
  const Setup setup(survey, [&] {
    write_lines();
    save_text();
    save_objects();
  });
  survey.compare({{"save_as_text_file", save_text}, {"save_as_object_file", save_objects}}, write_lines);
  survey.compare(
      {{"text_file", [&] { return survey.ctx.text_file(directory.path / "text").count(); }},
       {"object_file", [&] { return survey.ctx.object_file<std::string>(directory.path / "objects").count(); }}},
      read_lines);
  const auto get_text_size = [](const auto& file) { return file.second.size(); };
  survey.compare(
      {{"whole_text_files",
        [&] { return survey.ctx.whole_text_files(directory.path / "text").map(get_text_size).sum(); }},
       {"binary_files", [&] { return survey.ctx.binary_files(directory.path / "text").map(get_text_size).sum(); }}},
      [&] { return get_size(read_file(plain)); });
  survey.compare(
      "pipe", [&] { return input.rdd.pipe("cat").count(); },
      [&] {
        write_lines();
        return read_lines();
      });
}

void survey_gzip(Survey& survey, const TemporaryDirectory& directory) {
  const fs::path path = directory.path / "lines.gz";
  const auto open = [&](const char* mode) { return std::shared_ptr<gzFile_s>(gzopen(path.c_str(), mode), gzclose); };
  const Setup setup(survey, [&] {
    const auto file = open("w1");
    for (Int i = 0; i < survey.record_count; ++i) gzputs(file.get(), fmt::format("line {}\n", i).c_str());
  });
  survey.compare(
      "text_file with gzip", [&] { return survey.ctx.text_file(path).count(); },
      [&] {
        const auto file = open("r");
        std::array<char, 256> line{};
        Int count = 0;
        while (gzgets(file.get(), line.data(), line.size()) != nullptr) ++count;
        return count;
      });
}

/// A file of three numbers a line is a table, an edge list and, under a header, a matrix.
void survey_parsers(Survey& survey, const TemporaryDirectory& directory) {
  const fs::path table = directory.path / "numbers.csv";
  const fs::path matrix = directory.path / "numbers.mtx";
  const Setup setup(survey, [&] {
    std::ofstream table_out(table);
    std::ofstream matrix_out(matrix);
    matrix_out << fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {0}\n", survey.record_count);
    for (Int i = 0; i < survey.record_count; ++i) {
      const std::string line = fmt::format("{} {} {}.5\n", i + 1, splitmix64(i) % survey.record_count + 1, i % 1000);
      table_out << line;
      matrix_out << line;
    }
  });
  const auto parse = [&] {
    std::vector<double> numbers;
    for_each_line(table, [&](const std::string& line) {
      for (const char *position = line.data(), *end = position + line.size(); position < end; ++position)
        position = std::from_chars(position, end, numbers.emplace_back()).ptr;
    });
    return get_size(numbers) / 3;
  };
  survey.compare(
      {{"read_table", [&] { return materialize(rk::read_table(survey.ctx, table).rows); }},
       {"edge_list", [&] { return materialize(survey.ctx.edge_list(table)); }},
       {"read_matrix_market", [&] { return materialize(rk::read_matrix_market(survey.ctx, matrix).entries); }}},
      parse);
}

/// The loops write and read the bare bytes.
void survey_binary(Survey& survey, const TemporaryDirectory& directory) {
  const Input<Int> input = make_random_numbers(survey);
  const auto write_bytes = [&] {
    directory.write_numbers("bytes", input.items);
    return 1;
  };
  const auto read_bytes = [&] { return get_size(read_file(directory.path / "bytes")) / 8; };
  const auto save = [&] {
    rk::save_as_hdf5(input.rdd, directory.get_unused_path("x.h5").string() + ":/x");
    return 1;
  };
  const Setup setup(survey, [&] {
    directory.write_numbers("bytes", input.rdd.collect());
    save();
  });
  survey.compare(
      {{"read_hdf5", [&] { return materialize(rk::read_hdf5<Int>(survey.ctx, directory.path / "x.h5:/x")); }},
       {"binary_records", [&] { return survey.ctx.binary_records(directory.path / "bytes", 8).count(); }}},
      read_bytes);
  survey.compare("save_as_hdf5", save, write_bytes);
}

}  // namespace

void survey_files(Survey& survey) {
  for (const auto part : {survey_lines, survey_gzip, survey_parsers, survey_binary}) part(survey, TemporaryDirectory());
}

}  // namespace bench::wide
