// Jobs for the tests of exit statuses, child processes and termination signals. They use the working directory.
//   test-lifecycle after RUN_EXIT_MODE MAIN_EXIT_MODE
//   test-lifecycle child pipe|system|popen|fork|spawn|driver
//   test-lifecycle staging text|object|hdf5
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <rekindle/hdf5.hpp>
#include <rekindle/rekindle.hpp>

namespace rk = rekindle;

namespace {

using Int = std::int64_t;

struct StaticObject {
  bool should_throw = false;
  std::ofstream unflushed_file;

  ~StaticObject() noexcept(false) {
    if (should_throw) throw std::runtime_error("the static destructor failed");
  }
} static_object;

void run_job_and_exit(rk::Context& ctx, const std::string& exit_mode) {
  if (exit_mode == "loss") {
    kill(static_cast<pid_t>(ctx.cluster().ranks.at(1).pid), SIGKILL);
    while (ctx.recovery().ranks_lost == 0) usleep(1000);
  }
  std::cout << ctx.range(0, 10).count() << '\n';
  if (exit_mode == "error") throw rk::InputError("the driver failed");
}

int finish_main(const std::string& exit_mode) {
  static_object.unflushed_file.open("after-run", std::ios::app);
  static_object.unflushed_file << "written\n";
  static_object.should_throw = exit_mode == "destructor";
  if (exit_mode == "exit") std::exit(4);
  if (exit_mode == "_exit") _exit(5);
  if (exit_mode == "abort") std::abort();
  if (exit_mode == "segfault") std::raise(SIGSEGV);
  if (exit_mode == "kill") std::raise(SIGKILL);
  if (exit_mode == "slow-success") sleep(3);
  return exit_mode == "return" ? 3 : 0;
}

/// Starts the script `model` in the way that `method` names, and waits for it.
void run_model(const std::string& method) {
  // NOLINTBEGIN(bugprone-command-processor)
  if (method == "system") std::ignore = std::system("./model");
  if (method == "popen") pclose(popen("./model", "r"));
  // NOLINTEND(bugprone-command-processor)
  if (method != "fork" && method != "spawn") return;
  const pid_t child = fork();
  if (child > 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  if (method == "fork") {
    run_model("system");
    _exit(0);
  }
  // Only its process group relates this child to the worker.
  for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
  execle("./model", "model", nullptr, std::array<char*, 1>{}.data());
  _exit(1);
}

void start_child(rk::Context& ctx, const std::string& method) {
  const auto one_record = ctx.range(0, 1, 1, 1);
  if (method == "driver") {
    run_model("system");
    if (wait(nullptr) >= 0) throw rk::Error("the driver has a child that it did not start");
  } else if (method == "pipe") {
    one_record.pipe("./model").count();
  } else {
    one_record.foreach ([](Int, const std::string& bound_method) { run_model(bound_method); }, method);
  }
}

/// Writes partition 0, and then blocks in partition 1.
void stage_output(rk::Context& ctx, const std::string& format) {
  const auto values = ctx.range(0, 2, 1, 2).map([](Int value) {
    if (value == 0) return value;
    std::ofstream("blocked").close();
    while (true) pause();
  });
  if (format == "text") values.save_as_text_file("output/result");
  if (format == "object") values.save_as_object_file("output/result");
  if (format == "hdf5") rk::Hdf5Output("output/result.h5").write("values", values);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string scenario = argv[1];
  const int status = rk::run(argc, argv, [&](rk::Context& ctx) {
    if (scenario == "after") run_job_and_exit(ctx, ctx.args().at(1));
    if (scenario == "child") start_child(ctx, ctx.args().at(1));
    if (scenario == "staging") stage_output(ctx, ctx.args().at(1));
  });
  return scenario == "after" ? finish_main(argv[3]) : status;
}
