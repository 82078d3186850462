#include <algorithm>
#include <cmath>

#include "harness/report/charts.h"
#include "harness/report/report.h"
#include "harness/workload/route.h"

namespace ferry::harness {
namespace {

constexpr const char* kStyle = R"(
*{box-sizing:border-box}
body{margin:0 auto;padding:40px 24px 64px;max-width:1080px;background:var(--paper);color:var(--ink);
font:15px/1.45 system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;overflow-wrap:anywhere}
h1{font-size:30px;letter-spacing:-.02em;margin:0}
h2{font-size:20px;margin:44px 0 4px;padding-top:20px;border-top:1px solid var(--rule)}
p{margin:4px 0 14px}p,small,th,dt,summary{color:var(--soft)}small{display:block;font-size:12px}
a{color:var(--c0);text-decoration:none}a:hover{text-decoration:underline}summary{cursor:pointer}
nav,.legend{display:flex;flex-wrap:wrap;gap:4px 18px;font-size:13px;margin:12px 0}
.tiles{display:grid;grid-template-columns:repeat(auto-fit,minmax(200px,1fr));gap:12px;margin:24px 0 12px}
.tiles div{background:var(--wash);border-radius:8px;padding:14px 18px}
.tiles b{display:block;font-size:30px;line-height:1.2;letter-spacing:-.02em}.tiles small{font-size:13px}
svg{display:block;width:100%;height:auto}.wide{overflow-x:auto}.headline{margin:0 -22px}.wide>svg,.cases{min-width:720px}
.plots{display:grid;grid-template-columns:repeat(auto-fit,minmax(300px,1fr));gap:12px 32px;margin-top:16px}
table{border-collapse:collapse;font-variant-numeric:tabular-nums}th{font-size:12px;font-weight:500}
.cases{width:100%;font-size:13px}.cases td,.cases th{padding:5px 0 5px 14px;text-align:right;white-space:nowrap}
.cases tr{border-bottom:1px solid var(--rule)}.cases tbody tr:hover{background:var(--wash)}
.cases tr>:first-child{text-align:left;padding-left:0;white-space:normal;width:21%}
.cases tr>:nth-child(2){text-align:left;white-space:normal;width:38%}
.cases .group th{padding-top:16px;color:var(--ink);font-weight:600;font-size:13px}
.track{position:relative;display:grid;gap:2px;padding:1px 0}
.track i{height:4px;min-width:2px;border-radius:2px;background:currentColor}.track .c0{height:10px}
.track u{position:absolute;top:-3px;bottom:-3px;border-left:2px solid var(--ink)}
.legend i{display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:2px;background:currentColor}
.legend .dot,.legend .ring{border-radius:50%}.legend .ring{background:none;border:1.5px solid}
.legend .tick{width:2px;height:13px;border-radius:0;vertical-align:-2px}
.matrix{border-collapse:separate;border-spacing:4px}.matrix th{font-size:13px;padding:4px 8px;white-space:nowrap}
.matrix tbody th{text-align:right}.matrix small{color:inherit;opacity:.75}.matrix b{font-size:18px}
.matrix td{min-width:124px;max-width:190px;padding:10px;text-align:center;border-radius:6px;background:var(--wash)}
.matrix td div+div{margin-top:8px}.matrix a{color:inherit}
.loss,.failed{color:var(--bad)}dl{display:grid;grid-template-columns:max-content 1fr;gap:4px 24px}dd{margin:0}
ul{padding-left:20px}
)";

/// A longer table starts folded.
constexpr std::size_t kMostOpenRows = 48;
/// Past this, routes are not pairs of memories.
constexpr std::size_t kMostMemories = 12;

std::string rate_text(const Result& row, Microseconds time) {
  return figure_text(gigabytes_a_second(row.bytes, time));
}

bool has_rate(const Result* row) { return row->sound() && row->bytes > 0; }

/// The end of a route, with one name for ordinary memory.
std::string end_of(const Outcome& row, bool destination) {
  const std::size_t arrow = row.route.find('>');
  const std::string name = destination ? row.route.substr(arrow + 1) : row.route.substr(0, arrow);
  return name == "pageable" ? "host" : name;
}

/// The case that says most about a route itself: the largest, and contiguous if any is.
const Result* sample_of(Rows rows) {
  std::erase_if(rows, std::not_fn(has_rate));
  const auto merit = [](const Result* row) {
    return std::pair(row->group == "contiguous" || row->group == "linear", row->bytes);
  };
  const auto best =
      std::max_element(rows.begin(), rows.end(),
                       [&](const Result* a, const Result* b) { return merit(a) < merit(b); });
  return best == rows.end() ? nullptr : *best;
}

class Page {
 public:
  explicit Page(std::span<const Result> results)
      : results_(results), rows_(rows_of(results)), peers_(peer_names(rows_)) {
    for (const Rows& route : sections(results)) {
      (route.front()->skipped ? skipped_ : routes_).push_back(route);
    }
  }

  std::string html() {
    page_.add(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
              R"(<meta name="viewport" content="width=device-width,initial-scale=1">)"
              R"(<meta name="color-scheme" content="light dark"><title>Ferry benchmark</title>)"
              "<style>{}{}</style></head>\n<body><h1>Ferry benchmark</h1>\n",
              chart_style(), Markup::trusted(kStyle));
    add_summary();
    add_failures();
    add_matrix();
    for (std::size_t i = 0; i < routes_.size(); ++i) add_route(i);
    add_omissions();
    add_machine();
    return page_.add("</body></html>\n").text();
  }

 private:
  void add_tile(const std::string& figure, const char* caption, const std::string& detail,
                const char* kind = "") {
    page_.add(R"(<div><b class="{}">{}</b>{}<small>{}</small></div>)", kind, figure, caption,
              detail);
  }

  void add_summary() {
    if (!routes_.empty()) page_.add("<p>{}</p>", routes_.front().front()->machine);
    page_.add("<nav>");
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      const Result& first = *routes_[i].front();
      page_.add(R"(<a href="#route{}">{}{}</a>)", i, arrowed(first.route),
                first.conditions.empty() ? "" : " (" + first.conditions + ')');
    }
    page_.add(R"(</nav><div class="tiles">)");
    const auto right = std::count_if(rows_.begin(), rows_.end(), std::mem_fn(&Result::sound));
    const auto ran = std::count_if(rows_.begin(), rows_.end(), std::not_fn(&Result::skipped));
    add_tile(fmt::format("{} of {}", right, ran), "verified, byte for byte",
             fmt::format("{} failed, {} skipped", ran - right, std::ssize(rows_) - ran),
             right < ran ? "failed" : "");
    const auto add_mean = [&](const Statistics& all, const char* of, const auto& format) {
      add_tile(format(all.geometric_mean), of,
               fmt::format("mean of {}; at worst {}", all.count, format(all.lowest)));
    };
    if (const auto all = statistics(rows_, of_ceiling))
      add_mean(*all, "of the ceiling", percent_text);
    if (const auto all = statistics(rows_, over_best_peer)) {
      add_mean(*all, "the best peer's speed",
               [](double times) { return figure_text(times) + "×"; });
    }
    page_.add("</div>\n<div class=\"wide headline\">{}</div>\n", headline_chart(results_, {}));
  }

  void add_list(const char* id, const char* heading, const Markup& items) {
    if (items.text().empty()) return;
    page_.add("<section id=\"{}\"><h2>{}</h2><ul>{}</ul></section>\n", id, heading, items);
  }

  void add_failures() {
    Markup items;
    for (const Result* row : rows_) {
      if (!row->error) continue;
      items.add(R"(<li><span class="failed">{}</span> on {}: {}</li>)", row->name,
                arrowed(row->route), *row->error);
    }
    add_list("failures", "Failures", items);
  }

  void add_omissions() {
    Markup items;
    for (const Rows& rows : skipped_) {
      items.add("<li>{}, {} skipped: {}</li>", arrowed(rows.front()->route), rows.size(),
                *rows.front()->skipped);
    }
    for (const Result* row : rows_) {
      for (const PeerResult& peer : row->peers) {
        if (peer.time) continue;
        items.add("<li>{} has no time for {} on {}: {}</li>", peer.name, row->name,
                  arrowed(row->route), peer.error);
      }
    }
    add_list("omissions", "Not measured", items);
  }

  void add_matrix() {
    std::vector<std::string> memories;
    std::map<std::pair<std::string, std::string>, std::pair<Markup, double>> cells;
    double fastest = 0;
    for (std::size_t i = 0; i < routes_.size(); ++i) {
      const Result* row = sample_of(routes_[i]);
      if (row == nullptr) continue;
      const std::pair ends(end_of(*row, false), end_of(*row, true));
      for (const std::string& end : {ends.first, ends.second}) {
        if (std::count(memories.begin(), memories.end(), end) == 0) memories.push_back(end);
      }
      if (memories.size() > kMostMemories) return;
      auto& [cell, rate] = cells[ends];
      cell.add(
          R"(<div><a href="#route{}"><b>{}</b></a><small>{}, {}</small><small>{}</small></div>)", i,
          rate_text(*row, row->timing->median), row->name, size_text(row->bytes), row->conditions);
      rate = std::max(rate, gigabytes_a_second(row->bytes, row->timing->median));
      fastest = std::max(fastest, rate);
    }
    if (cells.empty()) return;
    std::stable_sort(memories.begin(), memories.end(),
                     [](const auto& a, const auto& b) { return parse_place(a) < parse_place(b); });

    page_.add(
        R"(<section id="matrix"><h2>Memory to memory</h2><p>GB/s of each route's largest case, )"
        R"(a contiguous one where there is one.</p><div class="wide"><table class="matrix"><thead><tr><th></th>)");
    for (const std::string& to : memories) page_.add("<th>to {}</th>", to);
    page_.add("</tr></thead><tbody>");
    for (const std::string& from : memories) {
      page_.add("<tr><th>from {}</th>", from);
      for (const std::string& to : memories) {
        const auto& [cell, rate] = cells[{from, to}];
        page_.add(
            R"x(<td style="background:color-mix(in srgb,var(--c0) {:.0f}%,var(--wash))">{}</td>)x",
            rate > 0 ? 8 + 37 * std::sqrt(rate / fastest) : 0, cell);
      }
      page_.add("</tr>\n");
    }
    page_.add("</tbody></table></div></section>\n");
  }

  void add_route(std::size_t number) {
    const Rows& rows = routes_[number];
    const Result& first = *rows.front();
    std::string detail = circumstances(first);
    if (first.latency)
      detail += (detail.empty() ? "Latency " : ", latency ") + duration_text(*first.latency);
    page_.add(R"(<section id="route{}"><h2>{}</h2><p>{}</p>)", number, arrowed(first.route),
              detail);
    add_plots(rows);
    page_.add("<details{}><summary>{} cases</summary>", rows.size() > kMostOpenRows ? "" : " open",
              rows.size());
    add_cases(rows);
    page_.add("</details></section>\n");
  }

  void add_key(std::size_t colour, const char* shape, std::string_view label) {
    page_.add(R"(<span><i class="c{} {}"></i>{}</span>)", colour, shape, label);
  }

  void add_plots(Rows rows) {
    std::erase_if(rows, std::not_fn(has_rate));
    const auto differs = [&](const Result* row) { return row->bytes != rows.front()->bytes; };
    if (std::none_of(rows.begin(), rows.end(), differs)) return;
    const std::vector<Rows> groups = grouped(rows, &Result::group);
    page_.add(R"(<div class="plots">{}{}</div><div class="legend">)",
              size_chart(groups, Measure::bandwidth), size_chart(groups, Measure::time));
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const std::string& name = groups[i].front()->group;
      add_key(i % kColours, "dot", name.empty() ? "no group" : name);
    }
    if (const std::vector<std::string> peers = peer_names(rows); !peers.empty()) {
      page_.add(R"(<span><i class="ring"></i>{}</span>)",
                peers.size() == 1 ? peers[0] : "best peer");
    }
    page_.add("</div>");
  }

  std::size_t colour_of(const std::string& peer) const {
    return 1 +
           (std::lower_bound(peers_.begin(), peers_.end(), peer) - peers_.begin()) % (kColours - 1);
  }

  void add_cases(const Rows& rows) {
    const bool ceilings = statistics(rows, of_ceiling).has_value();
    const bool peers = statistics(rows, over_best_peer).has_value();
    page_.add(R"(<div class="legend">)");
    add_key(0, "", "Ferry");
    for (const std::string& peer : peer_names(rows)) add_key(colour_of(peer), "", peer);
    if (ceilings) page_.add(R"(<span><i class="tick"></i>ceiling</span>)");
    page_.add(
        R"(</div><div class="wide"><table class="cases"><thead><tr><th>case</th><th>speed</th>)"
        "<th>payload</th><th>GB/s</th><th>time</th><th>first call</th>");
    if (ceilings) page_.add("<th>of ceiling</th>");
    if (peers) page_.add("<th>× best peer</th>");
    page_.add("</tr></thead><tbody>\n");
    for (const Rows& group : grouped(rows, &Result::group)) {
      const std::string& name = group.front()->group;
      if (!name.empty()) page_.add(R"(<tr class="group"><th colspan="8">{}</th></tr>)", name);
      for (const Result* row : group) {
        page_.add("<tr><td>{}</td>", row->name);
        row->sound() ? add_figures(*row, ceilings, peers) : add_failure(*row);
        page_.add("</tr>\n");
      }
    }
    page_.add("</tbody></table></div>");
  }

  void add_failure(const Result& row) {
    page_.add(R"(<td class="failed" colspan="7">Failed: {}</td>)", row.error.value_or(""));
  }

  void add_bar(const Result& row, std::size_t colour, std::string_view who, Microseconds time) {
    page_.add(R"(<i class="c{}" style="width:{:.1f}%" title="{}: {}, {} GB/s"></i>)", colour,
              100 * std::min(1.0, kYardstickAt * (yardstick_of(row) / time)), who,
              duration_text(time), rate_text(row, time));
  }

  void add_figures(const Result& row, bool ceilings, bool peers) {
    const Timing& timing = *row.timing;
    page_.add(R"(<td><div class="track">)");
    add_bar(row, 0, "Ferry", timing.median);
    for (const PeerResult& peer : row.peers) {
      if (peer.time) add_bar(row, colour_of(peer.name), peer.name, *peer.time);
    }
    if (row.ceiling) {
      page_.add(R"(<u style="left:{:.0f}%" title="ceiling: {}"></u>)", 100 * kYardstickAt,
                duration_text(*row.ceiling));
    }
    page_.add(
        R"(</div></td><td>{}</td><td>{}</td><td title="{} repeats; the middle half took {} to {}">{}</td><td>{}</td>)",
        size_text(row.bytes), rate_text(row, timing.median), timing.repeats,
        duration_text(timing.lower_quartile), duration_text(timing.upper_quartile),
        duration_text(timing.median), duration_text(timing.first));
    const std::optional<double> share = of_ceiling(row);
    if (ceilings) page_.add("<td>{}</td>", share ? percent_text(*share) : "");
    if (const std::optional<double> times = over_best_peer(row)) {
      page_.add(R"(<td class="{}" title="{}">{}×</td>)", *times < 1 ? "loss" : "",
                row.best_peer()->name, figure_text(*times));
    } else if (peers) {
      page_.add("<td></td>");
    }
  }

  void add_machine() {
    page_.add(R"(<section id="machine"><h2>Machine and method</h2><dl>)");
    for (const auto& [term, key] :
         {std::pair{"Host", &Result::machine}, {"Device", &Result::device}}) {
      for (const Rows& same : grouped(rows_, key)) {
        const std::string& text = same.front()->*key;
        if (!text.empty()) page_.add("<dt>{}</dt><dd>{}</dd>", term, text);
      }
    }
    page_.add(
        "<dt>Time</dt><dd>From the first submit until the caller sees the last event complete: the "
        "median of the calls after the first.</dd>"
        "<dt>Ceiling</dt><dd>The machine's plain contiguous copy, in the same run, of the bytes "
        "that a case cannot avoid. Random access stays well short of it, and a case that mostly "
        "reads can pass it. For a file, plain reads and writes.</dd>"
        "<dt>Peers</dt><dd>Timed straight after Ferry and verified in the same way, wherever they "
        "can do the job.</dd><dt>Means</dt><dd>Geometric.</dd></dl></section>\n");
  }

  std::span<const Result> results_;
  Rows rows_;
  std::vector<std::string> peers_;
  std::vector<Rows> routes_;
  std::vector<Rows> skipped_;
  Markup page_;
};

}  // namespace

std::string bench_html(std::span<const Result> results) { return Page(results).html(); }

}  // namespace ferry::harness
