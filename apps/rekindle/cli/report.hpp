#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace apps {

/// Objects keep their keys in insertion order.
using Json = nlohmann::ordered_json;

/// The outcome of a command. The program prints `result` under `--json`, and otherwise `text`.
struct Report {
  Json result;
  std::string text;  ///< complete lines
  int exit_status = 0;
};

}  // namespace apps
