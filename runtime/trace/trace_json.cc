// The trace has one process for the transfers, and one for each channel. Slices of one thread must
// not overlap, so each process has as many threads as it had slices at once.

#include "runtime/trace/trace_json.h"

#include <algorithm>
#include <cwchar>
#include <iomanip>
#include <locale>
#include <queue>
#include <sstream>

namespace ferry::runtime {
namespace {

using Time = Clock::time_point;

constexpr std::size_t kTransfersProcess = 1;
constexpr std::size_t kFirstChannelProcess = 2;

/// A JSON string. Bytes that are not UTF-8 become replacement characters.
struct Quoted {
  std::string_view text;

  friend std::ostream& operator<<(std::ostream& out, Quoted quoted) {
    const auto& utf8 =
        std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
    out << '"';
    for (std::string_view rest = quoted.text; !rest.empty();) {
      std::mbstate_t state{};
      const auto* first = reinterpret_cast<const char8_t*>(rest.data());
      auto size = static_cast<std::size_t>(utf8.length(state, first, first + rest.size(), 1));
      // Some standard libraries let halves of UTF-16 pairs through, which JSON readers refuse.
      if (size == 3 && first[0] == 0xED && first[1] >= 0xA0) size = 0;
      if (size == 0) {
        out << "\\ufffd";
      } else if (*first < ' ' || *first == '"' || *first == '\\') {
        out << "\\u00" << std::hex << *first / 16 << *first % 16 << std::dec;
      } else {
        out << rest.substr(0, size);
      }
      rest.remove_prefix(std::max<std::size_t>(size, 1));
    }
    return out << '"';
  }
};

struct Slice {
  Time begin;
  Time end;
  std::size_t number;  ///< Of its transfer.
  const Span* span = nullptr;
  std::size_t row = 0;
};

/// Sorts the slices, and gives each the lowest row that is free.
void assign_rows(std::vector<Slice>& slices) {
  using Taken = std::pair<Time, std::size_t>;
  std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> free;
  std::ranges::stable_sort(slices, {}, &Slice::begin);
  for (Slice& slice : slices) {
    for (; !taken.empty() && taken.top().first < slice.begin; taken.pop())
      free.push(taken.top().second);
    slice.row = free.empty() ? taken.size() : free.top();
    if (!free.empty()) free.pop();
    taken.emplace(slice.end, slice.row);
  }
}

class Writer {
 public:
  Writer(std::span<const std::shared_ptr<const Record>> records, const Catalog& catalog)
      : records_(records), catalog_(catalog), steps_(catalog.channels.size()) {
    for (std::size_t number = 0; number < records.size(); ++number) {
      const Record& record = *records[number];
      if (!record.finished.load(std::memory_order_acquire)) continue;
      transfers_.push_back({record.profile.submitted, record.profile.done, number});
      for (const Span& span : record.spans) {
        if (span.ended != Time())
          steps_[span.channel].push_back({span.started, span.ended, number, &span});
      }
    }
    out_.imbue(std::locale::classic());
    out_ << std::fixed << std::setprecision(3);
  }

  std::string write() && {
    assign_rows(transfers_);
    if (!transfers_.empty()) start_ = transfers_[0].begin;
    out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    name_process(kTransfersProcess, "transfers", transfers_);
    for (const Slice& slice : transfers_) write_transfer(slice);
    write_dependencies();
    for (std::size_t channel = 0; channel < steps_.size(); ++channel) {
      assign_rows(steps_[channel]);
      name_process(kFirstChannelProcess + channel,
                   "channel " + catalog_.channels[channel]->info().name, steps_[channel]);
      for (const Slice& slice : steps_[channel]) write_step(kFirstChannelProcess + channel, slice);
    }
    out_ << "\n]}\n";
    return std::move(out_).str();
  }

 private:
  static double microseconds(Clock::duration time) {
    return std::chrono::duration<double, std::micro>(time).count();
  }

  /// Leaves the event's object open. Threads are numbered apart, since a viewer may join equal
  /// ones.
  std::ostream& begin(char phase, std::string_view name, std::size_t process, std::size_t row,
                      Time time) {
    const std::size_t thread = (row + 1) * (kFirstChannelProcess + steps_.size()) + process;
    return out_ << std::exchange(separator_, ",\n") << R"({"ph":")" << phase << R"(","name":)"
                << Quoted{name} << R"(,"pid":)" << process << R"(,"tid":)" << thread << R"(,"ts":)"
                << microseconds(time - start_);
  }

  std::ostream& begin_slice(std::string_view name, std::string_view category, std::size_t process,
                            const Slice& slice) {
    return begin('X', name, process, slice.row, slice.begin)
           << R"(,"cat":")" << category << R"(","dur":)" << microseconds(slice.end - slice.begin);
  }

  void name_process(std::size_t process, const std::string& name, std::span<const Slice> slices) {
    begin('M', "process_name", process, 0, start_) << R"(,"args":{"name":)" << Quoted{name} << "}}";
    std::size_t rows = 0;
    for (const Slice& slice : slices) rows = std::max(rows, slice.row + 1);
    for (std::size_t row = 0; row < rows; ++row) {
      begin('M', "thread_name", process, row, start_) << R"(,"args":{"name":"row"}})";
    }
  }

  void write_transfer(const Slice& slice) {
    const Record& record = *records_[slice.number];
    const Profile& profile = record.profile;
    begin_slice(record.name.empty() ? "transfer" : record.name, "transfer", kTransfersProcess,
                slice)
        << R"(,"args":{"number":)" << slice.number << R"(,"bytes":)" << profile.bytes
        << R"(,"route":)" << Quoted{profile.route} << R"(,"status":)"
        << Quoted{record.status.ok() ? "ok" : record.status.message()} << "}}";
    // One that followed its preconditions into a device's queue was never ready on the host.
    const Time started = profile.started != Time() ? profile.started : profile.done;
    const Time ready = profile.ready != Time() ? std::min(profile.ready, started) : started;
    const auto phase = [&](std::string_view name, Time from, Time to) {
      if (from < to)
        begin_slice(name, "phase", kTransfersProcess, {from, to, slice.number, nullptr, slice.row})
            << '}';
    };
    phase("waiting", profile.submitted, ready);
    phase("queued", ready, started);
    phase("running", started, profile.done);
  }

  /// Each arrow runs from the middle of a transfer's last phase to that of its dependant's.
  void write_dependencies() {
    std::vector<const Slice*> by_number(records_.size());
    for (const Slice& slice : transfers_) by_number[slice.number] = &slice;
    std::size_t arrows = 0;
    const auto anchor = [&](char phase, const Slice& slice) {
      const Time last = std::max(records_[slice.number]->profile.started, slice.begin);
      begin(phase, "after", kTransfersProcess, slice.row, last + (slice.end - last) / 2)
          << R"(,"cat":"dependency","bp":"e","id":)" << arrows << '}';
    };
    for (const Slice& slice : transfers_) {
      for (const std::size_t number : records_[slice.number]->preconditions) {
        if (number >= by_number.size() || by_number[number] == nullptr) continue;
        ++arrows;
        anchor('s', *by_number[number]);
        anchor('f', slice);
      }
    }
  }

  void write_step(std::size_t process, const Slice& slice) {
    const Span& span = *slice.span;
    begin_slice(span.method.empty() ? "step" : span.method, "step", process, slice)
        << R"(,"args":{"transfer":)" << slice.number << R"(,"bytes":)" << span.bytes
        << R"(,"from":)" << Quoted{catalog_[span.from].name} << R"(,"to":)"
        << Quoted{catalog_[span.to].name} << "}}";
  }

  std::span<const std::shared_ptr<const Record>> records_;
  const Catalog& catalog_;
  std::vector<Slice> transfers_;
  std::vector<std::vector<Slice>> steps_;  ///< By channel.
  Time start_;
  std::ostringstream out_;
  const char* separator_ = "\n";
};

}  // namespace

std::string trace_json(std::span<const std::shared_ptr<const Record>> records,
                       const Catalog& catalog) {
  return Writer(records, catalog).write();
}

}  // namespace ferry::runtime
