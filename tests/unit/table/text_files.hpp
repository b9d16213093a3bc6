#pragma once

#include <rekindle/input_file.hpp>

#include "unit/io/directory_test.hpp"

class TextFiles : public DirectoryTest {
 protected:
  /// Creates a new file on each call.
  rekindle::InputFile create_file(const std::string& text) {
    return rekindle::list_files(DirectoryTest::write_file(std::to_string(file_count_++), text)).front();
  }

 private:
  int file_count_ = 0;
};
