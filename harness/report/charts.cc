#include "harness/report/charts.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/report/report.h"
#include "harness/workload/sizes.h"

namespace ferry::harness {
namespace {

constexpr const char* kChartStyle = R"(
:root{--paper:#fff;--ink:#17202b;--soft:#5d6b7a;--rule:#dfe4ea;--wash:#f3f5f8;--peer:#a3aebb;--bad:#c2352b;
--c0:#1769d2;--c1:#e07b1a;--c2:#12917a;--c3:#a24bc4;--c4:#cf3f63;--c5:#7d8a12;--c6:#1aa3c4;--c7:#8a6242;--c8:#47525f;--c9:#c9a400}
@media(prefers-color-scheme:dark){:root{--paper:#11161d;--ink:#e6ebf1;--soft:#97a4b3;--rule:#2b3440;--wash:#1a212b;
--peer:#66727f;--bad:#ff8177;--c0:#4f9cff;--c1:#f0a04b;--c2:#35c2a6;--c3:#c98be6;--c4:#f27796;--c5:#b5c43c;--c6:#55cbe8;--c7:#c49a78;--c8:#cbd4de;--c9:#ecd24a}}
.c0{color:var(--c0)}.c1{color:var(--c1)}.c2{color:var(--c2)}.c3{color:var(--c3)}
.c4{color:var(--c4)}.c5{color:var(--c5)}.c6{color:var(--c6)}.c7{color:var(--c7)}.c8{color:var(--c8)}.c9{color:var(--c9)}
svg text{font:13px system-ui,-apple-system,'Segoe UI',Helvetica,Arial,sans-serif;fill:var(--ink)}
svg .soft{fill:var(--soft);font-size:12px}svg .strong{font-weight:600}svg .title{font-weight:600;font-size:15px}
svg .loss{fill:var(--bad)}svg .end{text-anchor:end}svg .middle{text-anchor:middle}
svg .paper{fill:var(--paper)}svg .ferry{fill:var(--c0)}svg .peer{fill:var(--peer)}
svg .grid{stroke:var(--rule)}svg .ceiling{stroke:var(--ink);stroke-width:1.5}
svg .dot{fill:currentColor}svg .ring{fill:var(--paper);stroke:currentColor;stroke-width:1.3}
svg polyline{fill:none;stroke:currentColor;stroke-width:2;stroke-linejoin:round}
svg .stem{stroke:currentColor;opacity:.35}svg .dashed{stroke-dasharray:4 3;stroke-width:1.3}
)";

constexpr double kHeadlineWidth = 920;
constexpr double kMargin = 20;
constexpr double kLineHeight = 26;
/// More would not be a headline.
constexpr std::size_t kMostGroups = 16;

/// SVG does not wrap text. The cut falls between the characters of UTF-8.
std::string clipped(const std::string& given, std::size_t most) {
  std::string text = printable(given);
  if (text.size() <= most) return text;
  while ((static_cast<unsigned char>(text[most - 1]) & 0xc0) == 0x80) --most;
  return text.substr(0, most - 1) + "…";
}

/// The bars of one route, drawn from the origin.
class Panel {
 public:
  Panel(const Rows& rows, double width)
      : width_(width), share_end_(statistics(rows, over_best_peer) ? width - 66 : width) {
    svg_.add(R"(<text class="title" y="16">{}</text><text class="soft" y="34">{}</text>)",
             clipped(arrowed(rows.front()->route), 40), clipped(circumstances(*rows.front()), 34));
    if (statistics(rows, of_ceiling)) add_heading(share_end_, "of ceiling");
    if (statistics(rows, over_best_peer)) add_heading(width_, "× peer");
    const std::vector<Rows> groups = grouped(rows, &Result::group);
    for (const Rows& group : groups) {
      const std::string& name = group.front()->group;
      if (groups.size() <= kMostGroups && !name.empty()) add_line(name, "", group);
    }
    if (groups.size() > 1 || rows.front()->group.empty()) add_line("all", "strong", rows);
  }

  const Markup& svg() const { return svg_; }
  double height() const { return y_; }

 private:
  static constexpr double kLabelWidth = 92;
  static constexpr double kFiguresWidth = 124;

  void add_heading(double x, const char* text) {
    svg_.add(R"(<text class="soft end" x="{:.0f}" y="34">{}</text>)", x, text);
  }

  void add_bar(const char* kind, double share, double top, double height) {
    svg_.add(R"(<rect class="{}" x="{}" y="{}" width="{:.1f}" height="{}" rx="1.5"/>)", kind,
             kLabelWidth, y_ + top, std::clamp(share * kYardstickAt, 0.004, 1.0) * track(), height);
  }

  void add_line(const std::string& label, const char* weight, const Rows& rows) {
    const auto ceiling = statistics(rows, of_ceiling);
    const auto speedup = statistics(rows, over_best_peer);
    if (!ceiling && !speedup) return;
    const double share = ceiling ? ceiling->geometric_mean : std::min(speedup->geometric_mean, 1.0);
    const double baseline = y_ + 15;
    svg_.add(R"(<text class="{}" y="{}">{}</text>)", weight, baseline, clipped(label, 13));
    add_bar("ferry", share, speedup ? 2 : 5, 11);
    if (speedup) {
      const double times = speedup->geometric_mean;
      add_bar("peer", share / times, 15, 5);
      svg_.add(R"(<text class="end {} {}" x="{:.0f}" y="{}">{}×</text>)", weight,
               times < 1 ? "loss" : "", width_, baseline, figure_text(times));
    }
    if (ceiling) {
      svg_.add(R"(<path class="ceiling" d="M{:.1f} {}v22"/>)", kLabelWidth + kYardstickAt * track(),
               y_);
      svg_.add(R"(<text class="end {}" x="{:.0f}" y="{}">{}</text>)", weight, share_end_, baseline,
               percent_text(share));
    }
    y_ += kLineHeight;
  }

  double track() const { return width_ - kLabelWidth - kFiguresWidth; }

  Markup svg_;
  double width_;
  double share_end_;  ///< Of the column of percentages.
  double y_ = 44;
};

Markup headline_legend(double y, bool peers) {
  Markup legend;
  legend.add(
      R"x(<g transform="translate({} {})"><rect class="ferry" y="-10" width="18" height="11" )x"
      R"(rx="1.5"/><text class="soft" x="24">Ferry</text><path class="ceiling" d="M78 -12v15"/>)"
      R"(<text class="soft" x="86">Ceiling: a plain copy</text>)",
      kMargin, y);
  if (peers) {
    legend.add(R"(<rect class="peer" x="232" y="-7" width="18" height="5" rx="1.5"/>)"
               R"(<text class="soft" x="256">The best peer on each case</text>)");
  }
  return legend.add(R"(<text class="soft end" x="{}">Geometric means; longer is faster</text></g>)",
                    kHeadlineWidth - 2 * kMargin);
}

/// Maps values to pixels, in whole steps of a round size or of a factor.
class Scale {
 public:
  static Scale linear(double most, double begin, double end) {
    const double decade = std::pow(10, std::floor(std::log10(most / 5)));
    const double step = decade * (most <= 10 * decade ? 2 : most <= 25 * decade ? 5 : 10);
    Scale scale(false, begin, end);
    for (int i = 0; i == 0 || scale.ticks_.back() < most; ++i) scale.ticks_.push_back(i * step);
    return scale;
  }
  static Scale logarithmic(double least, double most, double factor, double begin, double end) {
    Scale scale(true, begin, end);
    std::vector<double>& ticks = scale.ticks_;
    ticks = {std::pow(factor, std::floor(std::log(least) / std::log(factor) + 1e-9))};
    while (ticks.size() < 2 || ticks.back() < most) ticks.push_back(ticks.back() * factor);
    return scale;
  }

  const std::vector<double>& ticks() const { return ticks_; }
  double operator()(double value) const {
    const double along =
        logarithmic_ ? std::log(value / ticks_.front()) / std::log(ticks_.back() / ticks_.front())
                     : value / ticks_.back();
    return begin_ + along * (end_ - begin_);
  }

 private:
  Scale(bool logarithmic, double begin, double end)
      : logarithmic_(logarithmic), begin_(begin), end_(end) {}

  bool logarithmic_;
  double begin_;
  double end_;
  std::vector<double> ticks_;
};

struct Mark {
  const Result* row = nullptr;
  std::string who{};
  Microseconds time{};
  double value = 0;
  double ferrys = 0;  ///< Ferry's value on the same case.
};

struct Series {
  std::size_t colour = 0;
  bool of_peers = false;
  bool joined = false;  ///< Only a size sweep's cases differ in nothing else.
  std::vector<Mark> marks{};
};

std::vector<Series> series_of(const std::vector<Rows>& groups, Measure measure) {
  std::vector<Series> all;
  for (const bool of_peers : {true, false}) {
    for (std::size_t i = 0; i < groups.size(); ++i) {
      const bool joined =
          std::count(kSizeGroups.begin(), kSizeGroups.end(), groups[i].front()->group) > 0;
      Series& series = all.emplace_back(Series{i % kColours, of_peers, joined});
      for (const Result* row : groups[i]) {
        const PeerResult* peer = row->best_peer();
        if (of_peers && peer == nullptr) continue;
        const Microseconds time = of_peers ? *peer->time : row->timing->median;
        const auto value = [&](Microseconds taken) {
          return measure == Measure::time ? taken.count() : gigabytes_a_second(row->bytes, taken);
        };
        series.marks.push_back(
            {row, of_peers ? peer->name : "Ferry", time, value(time), value(row->timing->median)});
      }
      std::sort(series.marks.begin(), series.marks.end(),
                [](const Mark& a, const Mark& b) { return a.row->bytes < b.row->bytes; });
    }
  }
  return all;
}

void draw(Markup& svg, const Series& series, const Scale& x, const Scale& y) {
  Markup points;
  Markup dots;
  for (const Mark& mark : series.marks) {
    const double across = x(static_cast<double>(mark.row->bytes));
    points.add("{:.1f},{:.1f} ", across, y(mark.value));
    if (series.of_peers && !series.joined) {
      dots.add(R"(<path class="stem" d="M{:.1f} {:.1f}V{:.1f}"/>)", across, y(mark.value),
               y(mark.ferrys));
    }
    dots.add(
        R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="3"><title>{}, {}: {} in {}</title></circle>)",
        series.of_peers ? "ring" : "dot", across, y(mark.value), mark.row->name, mark.who,
        size_text(mark.row->bytes), duration_text(mark.time));
  }
  svg.add(R"(<g class="c{}">)", series.colour);
  if (series.joined) {
    svg.add(R"(<polyline class="{}" points="{}"/>)", series.of_peers ? "dashed" : "", points);
  }
  svg.add("{}</g>\n", dots);
}

/// "1.00 ms" as "1 ms".
std::string without_zeros(std::string text) {
  const std::size_t point = text.find('.');
  const std::size_t space = text.find(' ');
  if (point < space && text.find_first_not_of('0', point + 1) == space)
    text.erase(point, space - point);
  return text;
}

}  // namespace

Markup chart_style() { return Markup::trusted(kChartStyle); }

Microseconds yardstick_of(const Result& row) {
  const PeerResult* peer = row.best_peer();
  return row.ceiling.value_or(
      std::min(row.timing->median, peer ? *peer->time : row.timing->median));
}

std::string arrowed(std::string_view route) {
  std::string text(route);
  const std::size_t arrow = text.find('>');
  return arrow == std::string::npos ? text : text.replace(arrow, 1, " → ");
}

std::string duration_text(Microseconds time) {
  const double count = time.count();
  if (count >= 1e6) return figure_text(count / 1e6) + " s";
  if (count >= 1e3) return figure_text(count / 1e3) + " ms";
  return count >= 1 ? figure_text(count) + " µs" : figure_text(count * 1e3) + " ns";
}

Markup headline_chart(std::span<const Result> results, const std::vector<std::string>& notes) {
  constexpr double kGap = 48;
  std::vector<Rows> routes = sections(results);
  std::erase_if(routes, [](const Rows& rows) {
    return !statistics(rows, of_ceiling) && !statistics(rows, over_best_peer);
  });
  const std::size_t columns = routes.size() > 1 ? 2 : 1;
  const double width = (kHeadlineWidth - 2 * kMargin + kGap) / static_cast<double>(columns) - kGap;

  Markup body;
  std::vector<double> bottoms(columns, kMargin);
  for (const Rows& rows : routes) {
    const auto column = std::min_element(bottoms.begin(), bottoms.end());
    const Panel panel(rows, width);
    body.add("<g transform=\"translate({:.0f} {})\">{}</g>\n",
             kMargin + static_cast<double>(column - bottoms.begin()) * (width + kGap), *column,
             panel.svg());
    *column += panel.height() + kMargin;
  }
  double y = *std::max_element(bottoms.begin(), bottoms.end()) + 8;
  if (routes.empty()) {
    body.add(R"(<text x="{}" y="{}">No case has a ceiling or a peer.</text>)", kMargin, y);
  } else {
    body.add("{}\n", headline_legend(y, statistics(rows_of(results), over_best_peer).has_value()));
  }
  for (const std::string& note : notes) {
    body.add(R"(<text class="soft" x="{}" y="{}">{}</text>)", kMargin, y += kMargin,
             clipped(note, 140));
  }
  Markup svg;
  return svg.add(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img">)"
      "<title>Ferry against the ceiling and the best peer</title><style>{2}</style>"
      R"(<rect class="paper" width="{0}" height="{1}" rx="8"/>{3}</svg>)",
      kHeadlineWidth, y + kMargin, chart_style(), body);
}

Markup size_chart(const std::vector<Rows>& groups, Measure measure) {
  constexpr double kLeft = 56;
  constexpr double kRight = 450;
  constexpr double kTop = 34;
  constexpr double kBottom = 250;
  const std::vector<Series> all = series_of(groups, measure);
  std::set<double> sizes;
  std::set<double> values;
  for (const Series& series : all) {
    for (const Mark& mark : series.marks) {
      sizes.insert(static_cast<double>(mark.row->bytes));
      values.insert(mark.value);
    }
  }
  const bool times = measure == Measure::time;
  const Scale x = Scale::logarithmic(*sizes.begin(), *sizes.rbegin(), 4, kLeft, kRight);
  const Scale y = times ? Scale::logarithmic(*values.begin(), *values.rbegin(), 10, kBottom, kTop)
                        : Scale::linear(*values.rbegin(), kBottom, kTop);

  Markup svg;
  svg.add(
      R"(<svg class="plot" viewBox="0 0 480 276" role="img"><text class="strong" y="16">{}</text>)",
      times ? "Latency, by payload" : "Bandwidth in GB/s, by payload");
  for (const double tick : y.ticks()) {
    svg.add(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text class="soft end" x="{3}" y="{1:.1f}" dy="4">{4}</text>)",
        kLeft, y(tick), kRight, kLeft - 8,
        times ? without_zeros(duration_text(Microseconds(tick))) : fmt::format("{:g}", tick));
  }
  for (std::size_t i = 0; i < x.ticks().size(); i += 1 + x.ticks().size() / 8) {
    const double tick = x.ticks()[i];
    svg.add(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text class="soft middle" x="{0:.1f}" y="{2}" dy="15">{3}</text>)",
        x(tick), kTop, kBottom + 4, without_zeros(size_text(std::llround(tick))));
  }
  for (const Series& series : all) draw(svg, series, x, y);
  return svg.add("</svg>\n");
}

std::string headline_svg(std::span<const Result> results) {
  const Rows rows = rows_of(results);
  std::vector<std::string> notes;
  for (const Rows& machine : grouped(rows, &Result::machine)) {
    if (!machine.front()->machine.empty()) notes.push_back(machine.front()->machine);
  }
  std::string peers;
  for (const std::string& peer : peer_names(rows))
    peers += (peers.empty() ? "Peers: " : ", ") + peer;
  if (!peers.empty()) notes.push_back(peers);
  return headline_chart(results, notes).text() + '\n';
}

}  // namespace ferry::harness
