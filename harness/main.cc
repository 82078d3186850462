#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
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

/// An option for a number from `least` to `most`, in decimal.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& verb, const std::string& name, const std::string& value_name,
                        Target& target, Number least, Number most, const std::string& help) {
  const auto read = [&target, name, least, most](const std::string& text) {
    Number number{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (error != std::errc() || stop != end || !(number >= least && number <= most)) {
      throw InputError("{} must be a number from {} to {}, not '{}'", name, least, most, text);
    }
    target = number;
  };
  return verb.add_option_function<std::string>(name, read, help)->type_name(value_name);
}

/// An option for a number of bytes, which may have a unit as in 16MiB.
CLI::Option* add_size(CLI::App& verb, const std::string& name, std::int64_t& bytes,
                      const std::string& help) {
  return add_number(verb, name, "SIZE", bytes, std::int64_t{1}, std::int64_t{1} << 40, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
}

void add_workload_options(CLI::App& verb, Arguments& arguments, SweepOptions& sweep) {
  Selection& selection = arguments.selection;
  CLI::Option* file =
      verb.add_option("file", arguments.file, "A workload file; by default, the built-in set");
  add_list(verb, "--case", "NAME", selection.cases, "Only this case");
  add_list(verb, "--group", "NAME", selection.groups, "Only this group's cases");
  add_list(verb, "--route", "FROM>TO", selection.routes, "Only this route");

  CLI::Option* seed = add_number(verb, "--sweep", "SEED", sweep.seed, std::uint64_t{0}, UINT64_MAX,
                                 "Draw fresh cases from this seed");
  seed->excludes(file)->each([&](const std::string&) { arguments.sweep.emplace(); });
  for (CLI::Option* option :
       {add_number(verb, "--count", "N", sweep.count, 1, 10'000, "Cases to draw (100)"),
        add_size(verb, "--min-size", sweep.least_bytes, "Only cases this large (1KiB)"),
        add_size(verb, "--max-size", sweep.most_bytes, "Only cases this small (1GiB)"),
        verb.add_flag("--dense", sweep.dense, "No sparse or indirect cases"),
        verb.add_option("--save", arguments.save, "Write the cases as a workload file")}) {
    option->needs(seed);
  }
}

void add_timing_options(CLI::App& verb, Arguments& arguments) {
  add_number(verb, "--budget", "SECONDS", arguments.budget_seconds, 0.0, 3600.0,
             "Time for the repeats of each row (0.2; in a sweep, 0.03)");
  verb.add_flag("--json", arguments.json, "Print one JSON array in place of the tables");
}

void add_load_options(CLI::App& verb, Arguments& arguments) {
  add_list(verb, "--route", "FROM>TO", arguments.selection.routes, "Only this route");
  add_timing_options(verb, arguments);
}

Exit run(int argc, char** argv) {
  CLI::App app("Times, checks and explains Ferry's transfers.", "ferry");
  app.require_subcommand(0, 1);
  Arguments arguments;
  SweepOptions sweep;
  Exit (*command)(const Arguments&) = nullptr;
  const auto add_verb = [&](const char* name, auto function, const char* help) -> CLI::App& {
    CLI::App& verb = *app.add_subcommand(name, help);
    verb.callback([&command, function] { command = function; });
    add_list(verb, "--plugin", "FILE", arguments.plugins,
             "Load this plugin in place of the installed ones");
    return verb;
  };

  CLI::App& bench_verb = add_verb("bench", bench, "Time and verify the cases of a workload");
  add_workload_options(bench_verb, arguments, sweep);
  add_timing_options(bench_verb, arguments);
  add_workload_options(add_verb("explain", explain, "Print the plans of a workload"), arguments,
                       sweep);
  add_verb("info", info, "Print the machine's memories, channels and routes");
  CLI::App& urgent_verb = add_verb("urgent", urgent, "Time an urgent copy behind queued bulk");
  add_load_options(urgent_verb, arguments);
  add_size(urgent_verb, "--bulk", arguments.bulk_bytes, "The bytes queued ahead (4GiB)");
  CLI::App& rate_verb = add_verb("rate", rate, "Time small copies from 1 to 8 submitting threads");
  add_load_options(rate_verb, arguments);
  add_number(rate_verb, "--requests", "N", arguments.requests, 1, 1 << 20,
             "Copies of 4 KiB, shared among the threads (16384)");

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
  if (arguments.sweep) arguments.sweep = sweep;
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
