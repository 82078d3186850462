#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace ferry::test {

namespace fs = std::filesystem;

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the ferry program as a user does.
class Program : public testing::Test {
 protected:
  Program() { fs::create_directories(scratch_); }
  ~Program() override { fs::remove_all(scratch_); }

  static std::string quoted(const fs::path& path) { return "'" + path.string() + "'"; }
  /// The program and the plugins lie beside this test.
  static fs::path folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }
  static std::string built(const std::string& name) { return quoted(folder() / name); }
  static bool is_built(const std::string& name) { return fs::exists(folder() / name); }
  static std::string emulated() { return " --plugin " + built("libferry-hip-emulated.so"); }
  static std::string faulty() { return " --plugin " + built("libfaulty-plugin.so"); }

  std::string path(const std::string& name) const { return quoted(scratch_ / name); }
  /// Writes a file, and gives its path.
  std::string file(const std::string& text, const std::string& name = "workload.json") const {
    std::ofstream(scratch_ / name) << text;
    return path(name);
  }

  Outcome ferry(const std::string& arguments) const { return run(built("ferry"), arguments); }
  Outcome run(const std::string& program, const std::string& arguments) const {
    const std::string command =
        program + " >" + path("out") + " 2>" + path("err") + ' ' + arguments;
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read("out"), read("err")};
  }

  std::string read(const std::string& name) const {
    std::ifstream stream(scratch_ / name);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  fs::path scratch_ = fs::temp_directory_path() / ("ferry-test-" + std::to_string(getpid()));
};

}  // namespace ferry::test
