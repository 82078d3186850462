#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>

#include "harness/commands.h"
#include "harness/support/input_error.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

/// An option that takes one value each time that it is given.
void add_list(CLI::App& verb, const std::string& name, const std::string& value_name,
              std::vector<std::string>& values, const std::string& help) {
  verb.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_workload_options(CLI::App& verb, Arguments& arguments) {
  Selection& selection = arguments.selection;
  verb.add_option("file", arguments.file, "A workload file; by default, the built-in set");
  add_list(verb, "--case", "NAME", selection.cases, "Only this case");
  add_list(verb, "--group", "NAME", selection.groups, "Only this group's cases");
  add_list(verb, "--route", "FROM>TO", selection.routes, "Only this route");
}

void add_timing_options(CLI::App& verb, Arguments& arguments) {
  verb.add_option("--budget", arguments.budget_seconds, "Time for the repeats of each row")
      ->type_name("SECONDS")
      ->capture_default_str();
  verb.add_flag("--json", arguments.json, "Print one JSON array in place of the table");
}

Exit run(int argc, char** argv) {
  CLI::App app("Times, checks and explains Ferry's transfers.", "ferry");
  app.require_subcommand(0, 1);
  Arguments arguments;
  Exit (*command)(const Arguments&) = nullptr;
  const auto add_verb = [&](const char* name, auto function, const char* help) -> CLI::App& {
    CLI::App& verb = *app.add_subcommand(name, help);
    verb.callback([&command, function] { command = function; });
    add_list(verb, "--plugin", "FILE", arguments.plugins,
             "Load this plugin in place of the installed ones");
    return verb;
  };

  CLI::App& bench_verb = add_verb("bench", bench, "Time and verify the cases of a workload");
  add_workload_options(bench_verb, arguments);
  add_timing_options(bench_verb, arguments);
  add_workload_options(add_verb("explain", explain, "Print the plans of a workload"), arguments);
  add_verb("info", info, "Print the machine's memories, channels and routes");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return Exit::ok;
  } catch (const CLI::ParseError& error) {
    throw InputError("{}; see --help", error.what());
  }
  if (command == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return Exit::bad_input;
  }
  const bool budget_is_sane = arguments.budget_seconds >= 0 && arguments.budget_seconds <= 3600;
  if (!budget_is_sane) {
    throw InputError("--budget must be from 0 to 3600 seconds, not {}", arguments.budget_seconds);
  }
  const Exit exit = command(arguments);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return exit;
}

int complain(const std::exception& error, Exit exit) {
  std::fprintf(stderr, "ferry: %s\n", printable(error.what()).c_str());
  return static_cast<int>(exit);
}

}  // namespace
}  // namespace ferry::harness

int main(int argc, char** argv) {
  namespace harness = ferry::harness;
  try {
    return static_cast<int>(harness::run(argc, argv));
  } catch (const harness::InputError& error) {
    return harness::complain(error, harness::Exit::bad_input);
  } catch (const std::exception& error) {
    return harness::complain(error, harness::Exit::failed);
  }
}
