#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>

#include <rekindle/error.hpp>

/// Provides an empty temporary directory to each test.
class DirectoryTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(::mkdtemp(directory_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  std::string get_path(const std::string& name) const { return directory_ + "/" + name; }

  std::string write_file(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(get_path(name)).parent_path());
    std::ofstream(get_path(name), std::ios::binary) << content;
    return get_path(name);
  }

  std::string read_file(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(get_path(name), std::ios::binary).rdbuf()).str();
  }

  std::set<std::string> list_entries(const std::string& name = "") const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(get_path(name))) names.insert(entry.path().filename());
    return names;
  }

 private:
  std::string directory_ = testing::TempDir() + "rekindle-test-XXXXXX";
};

/// Matches a function that throws `Thrown` with a message that contains `expected_text`.
template <class Thrown = rekindle::InputError>
auto ThrowsWithMessage(const std::string& expected_text) {
  return testing::ThrowsMessage<Thrown>(testing::HasSubstr(expected_text));
}
