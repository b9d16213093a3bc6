// Reads and writes the data formats as the command line specifies: ACTION SPEC [KEY=VALUE...].
// Results are printed as Python literals.
#include <dlfcn.h>
#include <fcntl.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <rekindle/hdf5.hpp>
#include <rekindle/matrix_market.hpp>
#include <rekindle/rekindle.hpp>
#include <rekindle/table.hpp>

namespace rk = rekindle;

namespace {

std::atomic<int> inflation_count = 0;

struct Sample {
  std::int64_t a_name;
  char c_name[8];
  std::int32_t d_name[5][10];
  double e_name;
  std::array<double, 10> f_name;
  int g_name;
};

struct Point {
  float x;
  float y;
};

struct Particle {
  bool alive;
  std::int64_t id;
  Point position;
  char tag[3];
  std::array<std::int16_t, 2> cell;
};

template <class T>
void print_value(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    std::cout << std::setprecision(17) << +value;
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    std::cout << std::quoted(std::string_view(value));
  } else {
    const auto print_item = [](const auto& item) {
      print_value(item);
      std::cout << ',';
    };
    std::cout << '[';
    if constexpr (std::ranges::range<T>) {
      for (const auto& item : value) print_item(item);
    } else {
      std::apply([&](const auto&... fields) { (print_item(fields), ...); }, rk::detail::tie_fields(value));
    }
    std::cout << ']';
  }
}

class Request {
 public:
  explicit Request(const rk::Context& ctx) : args_(ctx.args()) {}

  const std::string& get_action() const { return args_.at(0); }
  const std::string& get_spec() const { return args_.at(1); }
  std::vector<std::string> get_all(const std::string& key) const {
    std::vector<std::string> values;
    for (const std::string& argument : args_) {
      if (argument.starts_with(key + '=')) values.push_back(argument.substr(key.size() + 1));
    }
    return values;
  }
  bool has_key(const std::string& key) const { return !get_all(key).empty(); }
  std::string get_text(const std::string& key) const { return has_key(key) ? get_all(key).front() : ""; }
  std::size_t get_number(const std::string& key) const { return has_key(key) ? std::stoul(get_text(key)) : 0; }

  rk::Table read_table(const rk::Context& ctx) const {
    return rk::read_table(ctx, get_spec(),
                          {.columns = get_all("column"),
                           .partitions = get_number("partitions"),
                           .raw = has_key("raw"),
                           .round_integers = has_key("round_integers")});
  }

 private:
  std::vector<std::string> args_;
};

template <class T>
std::vector<std::size_t> get_partition_sizes(const rk::Rdd<T>& rdd) {
  return rdd.run_job([](rk::Records<T>& records) {
    std::size_t count = 0;
    records.for_each([&](const rk::View<T>&) { ++count; });
    return count;
  });
}

void print_table(const rk::Table& table) {
  const std::vector<rk::Row> rows = table.rows.collect();
  const int count_after_collect = inflation_count;
  print_value(std::tuple(table.width, table.names, rows, get_partition_sizes(table.rows), count_after_collect));
}

template <class T>
void print_typed(const rk::Context& ctx, const Request& request) {
  rk::Hdf5Options options{.fields = request.get_all("field"),
                          .raw = request.has_key("raw"),
                          .partitions = 3,
                          .round_integers = request.has_key("round_integers")};
  if (request.has_key("step")) options.slab = {{.step = request.get_number("step")}};
  print_value(rk::read_hdf5<T>(ctx, request.get_spec(), options).collect());
}

/// Writes the elements to the file `to` as doubles, and prints the partition sizes and the number of inflated chunks.
void dump_elements(const rk::Context& ctx, const Request& request) {
  const auto elements =
      rk::read_hdf5<double>(ctx, request.get_spec(), {.partitions = request.get_number("partitions")});
  const std::vector<double> values = elements.collect();
  const int count_after_collect = inflation_count;
  std::ofstream(request.get_text("to"))
      .write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(double)));
  print_value(std::tuple(get_partition_sizes(elements), count_after_collect));
}

void print_description(const std::string& spec) {
  const rk::Hdf5Info info = rk::describe_hdf5(spec);
  std::cout << '[';
  print_value(std::tie(info.shape, info.chunk_shape, info.fields));
  std::cout << ",{";
  for (const auto& [name, attribute] : info.attributes) {
    print_value(name);
    std::cout << ':';
    std::visit([](const auto& values) { print_value(values); }, attribute.get_values());
    std::cout << ',';
  }
  std::cout << "}]";
}

void write_every_kind(const rk::Context& ctx, const Request& request) {
  rk::Hdf5Output out(ctx, request.get_spec(), {.overwrite = request.has_key("overwrite")});
  const auto ids = ctx.range(0, 1000, 1, 7);
  out.write("ids", ids);
  out.write("run/particles", ids.map([](std::int64_t id) {
    const auto small = static_cast<std::int16_t>(id);
    return Particle{id % 2 == 0, id, {id * 0.5F, id * 0.25F}, {'a', 'b', 'c'}, {small, 7}};
  }));
  out.write("run/pairs", ids.map([](std::int64_t id) { return std::pair(static_cast<int>(id), id * 0.5); }));
  out.write("none", ctx.range(0, 0));
  out.write("cube", std::vector<float>{0, 1, 2, 3, 4, 5}, {1, 2, 3});
  out.write("centers", std::vector<rk::Row>{{1, 2}, {3, 4}});
  out.attribute("k", 3);
  out.attribute("seed", ~std::uint64_t{0});
  out.attribute("tolerance", 1e-4);
  out.attribute("input", "größe.csv");
  out.attribute("columns", std::vector<std::string>{"x", "y"});
  out.attribute("losses", std::vector<double>(20000, 0.5));
  out.attribute("centers", "units", "m");
  if (request.has_key("extra_dataset")) out.write(request.get_text("extra_dataset"), ids);
  if (request.has_key("concurrent_writer")) std::ofstream(request.get_spec()) << "existing content";
  if (!request.has_key("skip_commit")) out.commit();
}

/// Copies a table and injects `fault` at the row whose first value is `fault_value`. "kill" takes effect once.
void copy_table(const rk::Context& ctx, const Request& request) {
  const auto inject_fault = [fault_value = static_cast<double>(request.get_number("fault_value"))](
                                rk::RowView row, const std::string& kind, const std::string& marker) {
    if (row[0] != fault_value) return row;
    if (kind == "kill" && ::open(marker.c_str(), O_CREAT | O_EXCL | O_WRONLY, 0600) >= 0) std::raise(SIGKILL);
    if (kind == "throw") throw std::runtime_error("bad row");
    return kind == "shorten" ? rk::RowView(row.first(1)) : row;
  };
  rk::Rdd<rk::Row> rows =
      request.read_table(ctx).rows.map(inject_fault, request.get_text("fault"), request.get_text("marker"));
  if (request.has_key("cache")) rows.cache().count();
  rk::save_as_hdf5(rows, request.get_text("to"));
  print_value(ctx.recovery().ranks_lost);
}

/// Prints the tables `spec` and `also`, each as its rows or as the message of its `InputError`.
void print_tables(const rk::Context& ctx, const Request& request) {
  std::vector<std::string> specs = request.get_all("also");
  specs.insert(specs.begin(), request.get_spec());
  std::cout << '[';
  for (const std::string& spec : specs) {
    try {
      print_value(rk::read_table(ctx, spec, {.partitions = 3}).rows.collect());
    } catch (const rk::InputError& error) {
      print_value(std::string(error.what()));
    }
    std::cout << ',';
  }
  std::cout << ']';
}

void run_action(rk::Context& ctx) {
  const Request request(ctx);
  const std::string& action = request.get_action();
  if (action == "table") return print_table(request.read_table(ctx));
  if (action == "tables") return print_tables(ctx, request);
  if (action == "table-after-touch") {
    const rk::Table table = request.read_table(ctx);
    const std::filesystem::path path = request.get_text("touch");
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) + std::chrono::seconds(1));
    return print_table(table);
  }
  if (action == "aligned") {
    const rk::Table first = request.read_table(ctx);
    std::cout << '[';
    print_value(get_partition_sizes(first.rows));
    std::cout << ',';
    print_table(rk::read_table(ctx, request.get_text("second"), {.align_with = &first}));
    std::cout << ']';
    return;
  }
  if (action == "matrix") {
    const rk::SparseMatrix matrix = rk::read_matrix_market(ctx, request.get_spec(), request.get_number("partitions"));
    return print_value(
        std::tuple(matrix.rows, matrix.columns, static_cast<int>(matrix.symmetry), matrix.entries.collect()));
  }
  if (action == "elements") return dump_elements(ctx, request);
  if (action == "int64") return print_typed<std::int64_t>(ctx, request);
  if (action == "byte-rows") return print_typed<std::vector<std::uint8_t>>(ctx, request);
  if (action == "triples") return print_typed<std::array<float, 3>>(ctx, request);
  if (action == "strings") return print_typed<std::string>(ctx, request);
  if (action == "samples") return print_typed<Sample>(ctx, request);
  if (action == "points") return print_typed<Point>(ctx, request);
  if (action == "describe") return print_description(request.get_spec());
  if (action == "write") {
    write_every_kind(ctx, request);
    return print_value(0);
  }
  if (action == "copy") return copy_table(ctx, request);
  throw rk::InputError("unknown action " + action);
}

}  // namespace

/// Interposes the library function to count its calls.
extern "C" int libdeflate_zlib_decompress(void* state, const void* in, std::size_t in_bytes, void* out,
                                          std::size_t out_capacity, std::size_t* out_bytes) {
  ++inflation_count;
  const auto real = reinterpret_cast<decltype(&libdeflate_zlib_decompress)>(::dlsym(RTLD_NEXT, __func__));
  return real(state, in, in_bytes, out, out_capacity, out_bytes);
}

int main(int argc, char** argv) { return rk::run(argc, argv, run_action); }
