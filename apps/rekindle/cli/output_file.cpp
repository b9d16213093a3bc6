#include "cli/output_file.hpp"

#include <rekindle/parse_number.hpp>
#include <rekindle/version.hpp>

namespace apps {
namespace {

/// A flag becomes 0 or 1, and a string that holds a number becomes that number.
rk::Attribute convert_to_attribute(const boost::any& value) {
  if (const auto* flag = boost::any_cast<bool>(&value)) return std::int64_t{*flag};
  if (const auto* integer = boost::any_cast<std::int64_t>(&value)) return *integer;
  if (const auto* number = boost::any_cast<double>(&value)) return *number;
  const auto& text = boost::any_cast<const std::string&>(value);
  if (const auto integer = rk::parse_number<std::int64_t>(text)) return *integer;
  if (const auto number = rk::parse_number<double>(text)) return *number;
  return text;
}

}  // namespace

void OutputFileOptions::declare_options(po::options_description& description, const char* output_help) {
  auto add = description.add_options();
  add("output", make_text_value(path_, "F.h5"), output_help);
  add("overwrite", make_flag_value(overwrite_), "replace the output file if it exists");
}

std::optional<rk::Hdf5Output> OutputFileOptions::open_file(const Invocation& invocation) const {
  if (path_.empty()) return std::nullopt;
  rk::Hdf5Output output(path_, {.overwrite = overwrite_});
  output.attribute("rekindle_version", std::string(rk::version()));
  output.attribute("command", invocation.ctx.args().at(0));
  for (const auto& option : invocation.description.options()) {
    const std::string& name = option->long_name();
    if (name == "output" || name == "overwrite" || name == "iterations" || name == "tolerance") continue;
    if (invocation.options.contains(name))
      output.attribute(name, convert_to_attribute(invocation.options[name].value()));
  }
  return output;
}

void write_convergence(rk::Hdf5Output& output, const Convergence& convergence, std::int64_t iteration_count,
                       double last_measure) {
  output.attribute("iterations", iteration_count);
  if (!convergence.tolerance) return;
  output.attribute("tolerance", *convergence.tolerance);
  output.attribute("converged", std::int64_t{convergence.is_met_by(last_measure)});
}

}  // namespace apps
