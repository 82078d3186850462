#include <fmt/format.h>

#include "harness/report/report.h"
#include "harness/report/scores.h"
#include "harness/support/text.h"

namespace ferry::harness {
namespace {

/// Quoted, and behind an apostrophe where a spreadsheet would take it for a formula.
std::string text_cell(std::string_view given) {
  const std::string text = printable(given);
  if (text.empty()) return {};
  const std::size_t start = text.find_first_not_of(' ');
  const bool formula = start != std::string::npos && text.find_first_of("=+-@") == start;
  std::string cell = formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string time_cell(const std::optional<Microseconds>& time) {
  return time ? fmt::format("{:.3f}", time->count()) : "";
}

struct Column {
  std::string heading;
  std::function<std::string(const Result&)> cell;
};

Column text_column(std::string heading, std::string Result::*text) {
  return {std::move(heading), [text](const Result& row) { return text_cell(row.*text); }};
}

Column timing_column(std::string heading, Microseconds Timing::*figure) {
  return {std::move(heading), [figure](const Result& row) {
            return row.timing ? time_cell((*row.timing).*figure) : "";
          }};
}

template <class Count>
Column count_column(std::string heading, Count count) {
  return {std::move(heading), [count](const Result& row) {
            return row.timing ? std::to_string(std::invoke(count, row)) : "";
          }};
}

std::vector<Column> columns_for(const Rows& rows) {
  std::vector<Column> columns{
      text_column("name", &Result::name),
      text_column("group", &Result::group),
      text_column("route", &Result::route),
      {"status",
       [](const Result& row) {
         return row.skipped ? "skipped" : row.error ? "failed" : "verified";
       }},
      count_column("bytes", &Result::bytes),
      timing_column("microseconds", &Timing::median),
      timing_column("first_microseconds", &Timing::first),
      timing_column("lower_quartile_microseconds", &Timing::lower_quartile),
      timing_column("upper_quartile_microseconds", &Timing::upper_quartile),
      count_column("repeats", [](const Result& row) { return row.timing->repeats; }),
      count_column("commands", &Result::commands),
      {"ceiling_microseconds", [](const Result& row) { return time_cell(row.ceiling); }},
      {"latency_microseconds", [](const Result& row) { return time_cell(row.latency); }},
      {"reason",
       [](const Result& row) { return text_cell(row.skipped.value_or(row.error.value_or(""))); }},
      text_column("conditions", &Result::conditions),
      text_column("device", &Result::device),
      text_column("machine", &Result::machine)};
  for (const std::string& peer : peer_names(rows)) {
    columns.push_back({peer + "_microseconds",
                       [peer](const Result& row) { return time_cell(row.time_of(peer)); }});
  }
  return columns;
}

}  // namespace

std::string bench_csv(std::span<const Result> results) {
  const std::vector<Column> columns = columns_for(rows_of(results));
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const Column& column : columns) {
      text += cell_of(column) + (&column == &columns.back() ? "\r\n" : ",");
    }
  };
  add_line([](const Column& column) { return text_cell(column.heading); });
  for (const Result& row : results) {
    add_line([&](const Column& column) { return column.cell(row); });
  }
  return text;
}

}  // namespace ferry::harness
