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
CLI::Option* add_list(CLI::App& verb, const std::string& name, const std::string& value_name,
                      std::vector<std::string>& values, const std::string& help) {
  return verb.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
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

CLI::Option* add_path(CLI::App& verb, const std::string& name, const std::string& value_name,
                      std::optional<std::string>& path, const std::string& help) {
  const auto keep = [&path](const std::string& text) { path = text; };
  return verb.add_option_function<std::string>(name, keep, help)->type_name(value_name);
}

CLI::Option* add_provider(CLI::App& verb, Setup& setup) {
  return verb.add_option("--provider", setup.provider, "The libfabric provider: tcp or shm (tcp)")
      ->type_name("NAME");
}

void add_remote_options(CLI::App& verb, Setup& setup) {
  add_provider(verb, setup);
  verb.add_flag("--no-ipc", setup.no_ipc, "Reach remote-device through libfabric, not by mapping");
}

void add_workload_options(CLI::App& verb, Arguments& arguments) {
  Selection& selection = arguments.selection;
  CLI::Option* file =
      add_path(verb, "file", "", arguments.file, "A workload file; by default, the built-in set");
  add_list(verb, "--case", "NAME", selection.cases, "Only this case");
  add_list(verb, "--group", "NAME", selection.groups, "Only this group's cases");
  CLI::Option* route = add_list(verb, "--route", "FROM>TO", selection.routes, "Only this route");
  add_list(verb, "--on", "FROM>TO", selection.routes, "Run on this route, listed or not")
      ->excludes(route)
      ->each([&](const std::string&) { selection.impose_routes = true; });
  add_remote_options(verb, arguments.setup);

  SweepOptions& sweep = arguments.sweep;
  CLI::Option* seed = add_number(verb, "--sweep", "SEED", sweep.seed, std::uint64_t{0}, UINT64_MAX,
                                 "Draw fresh cases from this seed");
  seed->excludes(file)->each([&](const std::string&) { arguments.source = Source::sweep; });
  add_number(verb, "--count", "N", sweep.count, 1, 10'000, "Cases to draw (100)")->needs(seed);
  verb.add_flag("--dense", sweep.dense, "Draw no sparse or indirect cases")->needs(seed);
  verb.add_flag_callback(
          "--sizes", [&] { arguments.source = Source::sizes; },
          "Linear, 2-D and 3-D copies of every size, beside the driver's")
      ->excludes(file, seed);
  add_size(verb, "--min-size", sweep.least_bytes, "The least size of --sweep or --sizes (1KiB)");
  add_size(verb, "--max-size", sweep.most_bytes, "The greatest (1GiB)");
  add_path(verb, "--save", "FILE", arguments.save, "Write their cases as a workload file");
  verb.parse_complete_callback([&] {
    for (const char* name : {"--min-size", "--max-size", "--save"}) {
      if (verb.count(name) == 0 || arguments.source != Source::built_in) continue;
      throw InputError("{} requires --sweep or --sizes", name);
    }
  });
}

void add_timing_options(CLI::App& verb, Arguments& arguments) {
  add_number(verb, "--budget", "SECONDS", arguments.budget_seconds, 0.0, 3600.0,
             "Time for the repeats of each row (0.2; in a sweep, 0.03)");
  verb.add_flag("--json", arguments.json, "Print one JSON array in place of the tables");
}

void add_directory(CLI::App& verb, Arguments& arguments) {
  verb.add_option("--directory", arguments.setup.directory, "Where the memory `file` is (/var/tmp)")
      ->type_name("DIR");
}

void add_output_options(CLI::App& verb, Outputs& outputs) {
  add_path(verb, "--results", "FILE.json", outputs.results, "Save the results");
  add_path(verb, "--report", "FILE.html", outputs.report, "Write them as a page with charts");
  add_path(verb, "--csv", "FILE.csv", outputs.csv, "Write them for a spreadsheet");
  add_path(verb, "--chart", "FILE.svg", outputs.chart, "Draw their headline figures");
}

void add_bench_options(CLI::App& verb, Arguments& arguments) {
  add_workload_options(verb, arguments);
  add_timing_options(verb, arguments);
  add_directory(verb, arguments);
  verb.add_flag("--cold", arguments.setup.cold, "Drop files from the cache before each timed run");
  verb.add_flag("--durable", arguments.setup.durable, "Time writes to files with their flush");
  CLI::Option* all = verb.add_flag_callback(
      "--peers", [&] { arguments.peers.emplace(); }, "Time every baseline too");
  const auto choose = [&](const std::vector<std::string>& names) { arguments.peers = names; };
  verb.add_option_function<std::vector<std::string>>("--peer", choose, "Time this baseline too")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->excludes(all);
  add_output_options(verb, arguments.outputs);
  add_path(verb, "--trace", "FILE.json", arguments.trace, "Record the transfers for Perfetto");
}

void add_load_options(CLI::App& verb, Arguments& arguments) {
  add_list(verb, "--route", "FROM>TO", arguments.selection.routes, "Only this route");
  add_remote_options(verb, arguments.setup);
  add_timing_options(verb, arguments);
  add_directory(verb, arguments);
}

void add_listening_options(CLI::App& verb, Arguments& arguments) {
  CLI::Option* provider = add_provider(verb, arguments.setup)
                              ->description("Listen with this libfabric provider")
                              ->each([&](const std::string&) { arguments.listen = true; });
  verb.add_option("--interface", arguments.setup.interface, "Listen on this interface or card (lo)")
      ->type_name("NAME")
      ->needs(provider);
}

using Command = Exit (*)(const Arguments&);

void add_verbs(CLI::App& app, Arguments& arguments, Command& command) {
  const auto add_verb = [&](const char* name, Command function, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&command, function] { command = function; });
  };
  const auto with_engine = [&](const char* name, Command function, const char* help) -> CLI::App& {
    CLI::App& verb = add_verb(name, function, help);
    add_list(verb, "--plugin", "FILE", arguments.setup.plugins,
             "Load this plugin in place of the installed ones");
    return verb;
  };

  add_bench_options(with_engine("bench", bench, "Time and verify the cases of a workload"),
                    arguments);
  add_workload_options(with_engine("explain", explain, "Print the plans of a workload"), arguments);
  add_listening_options(with_engine("info", info, "Print the memories, channels and routes"),
                        arguments);

  CLI::App& report_verb = add_verb("report", report, "Show saved results, or make files of them");
  report_verb.add_option("results", arguments.saved, "Files from --results or --json")->required();
  add_output_options(report_verb, arguments.outputs);
  CLI::App& compare_verb = add_verb("compare", compare, "Tell change from noise in saved results");
  compare_verb.add_option("results", arguments.saved, "The old file, then the new")
      ->required()
      ->expected(2);
  add_number(compare_verb, "--margin", "PERCENT", arguments.margin_percent, 0.0, 1000.0,
             "What may differ from run to run, beyond each one's spread (5)");

  CLI::App& urgent_verb = with_engine("urgent", urgent, "Time an urgent copy behind queued bulk");
  add_load_options(urgent_verb, arguments);
  add_size(urgent_verb, "--bulk", arguments.bulk_bytes, "The bytes queued ahead (4GiB)");
  CLI::App& rate_verb = with_engine("rate", rate, "Time small copies from 1 to 8 threads");
  add_load_options(rate_verb, arguments);
  add_number(rate_verb, "--requests", "N", arguments.requests, 1, 1 << 20,
             "Copies of 4 KiB, shared among the threads (16384)");
  add_timing_options(with_engine("planning", planning, "Time planning, and an engine's start"),
                     arguments);

  add_remote_options(*with_engine("serve", serve, "").group(""), arguments.setup);
}

Exit run(int argc, char** argv) {
  CLI::App app("Times, checks and explains Ferry's transfers.", "ferry");
  app.require_subcommand(0, 1);
  Arguments arguments;
  Command command = nullptr;
  add_verbs(app, arguments, command);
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
