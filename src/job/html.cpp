#include "job/html.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace halfstep::html {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --ink: #3b73c4; --faint: #8884; --alarm: #c9702a }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; overflow-wrap: anywhere } h2 { font-size: 1.05rem; margin: 0 0 .5rem }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)); gap: 2rem 3rem }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td, th { padding: .15rem .4rem; text-align: right; border-bottom: 1px solid var(--faint) }
main > * { overflow-x: auto } td:nth-child(2):last-child { overflow-wrap: anywhere }
td:first-child, th:first-child { text-align: left; white-space: nowrap }
.bars td { border: 0; white-space: nowrap } .bars td:last-child { width: 65% } .bars div { height: .8rem; background: var(--ink) }
.warning { grid-column: 1 / -1; margin: 0; padding: .5rem 1rem; border-left: 4px solid var(--alarm); background: #c9702a22 }
text { font-size: 12px; fill: currentColor } line { stroke: var(--faint) } circle { fill: var(--ink) }
polyline { fill: none; stroke: var(--ink); stroke-width: 2 } .baseline { stroke: var(--alarm); stroke-dasharray: 6 4 }
)";

std::string escaped(std::string_view text) {
  std::string markup;
  for (const char byte : text) {
    if (std::string_view("<>&\"'").find(byte) == std::string_view::npos) {
      markup += byte;
    } else {
      markup += fmt::format("&#{};", int{byte});
    }
  }
  return markup;
}

std::string row(const char* tag, const std::vector<std::string>& cells) {
  std::string markup;
  for (const std::string& cell : cells) markup += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
  return cells.empty() ? "" : "<tr>" + markup + "</tr>\n";
}

/// Round numbers that cover a range, about five steps apart, and their places between two pixels.
struct Scale {
  Scale(double least, double most, double least_step, double from_pixel, double to_pixel)
      : from(from_pixel), to(to_pixel) {
    const double rough = std::max({(most - least) / 5, std::abs(most) * 1e-5, least_step});
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    first = std::floor(least / step) * step;
    steps = std::max(1, static_cast<int>(std::ceil((most - first) / step)));
  }

  [[nodiscard]] double tick(int i) const { return first + i * step; }
  double operator()(double value) const { return from + (to - from) * (value - first) / (steps * step); }

  double from;
  double to;
  double step;
  double first;
  int steps;
};

}  // namespace

std::string page(std::string_view title, std::string_view markup) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
<main>
{2}</main>
</html>
)",
                     escaped(title), kStyle, markup);
}

std::string section(std::string_view id, std::string_view title, std::string_view markup) {
  return fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", escaped(id), escaped(title), markup);
}

std::string paragraph(std::string_view text) { return fmt::format("<p>{}</p>\n", escaped(text)); }
std::string warning(std::string_view text) {
  return fmt::format("<p class=\"warning\">Warning: {}</p>\n", escaped(text));
}

std::string table(const std::vector<std::string>& header, const Cells& rows) {
  std::string markup = "<table>\n" + row("th", header);
  for (const std::vector<std::string>& cells : rows) markup += row("td", cells);
  return markup + "</table>\n";
}

std::string bars(std::span<const Bar> all) {
  double longest = 1e-30;
  for (const Bar& bar : all) longest = std::max(longest, bar.length);
  std::string markup = "<table class=\"bars\">\n";
  for (const Bar& bar : all) {
    markup += fmt::format("<tr><td>{}</td><td>{}</td><td><div style=\"width: {:.1f}%\"></div></td></tr>\n",
                          escaped(bar.label), escaped(bar.figure), 100 * bar.length / longest);
  }
  return markup + "</table>\n";
}

std::string curve(std::span<const Point> points, std::string_view x_name, std::optional<double> baseline) {
  const auto [lowest, highest] = std::ranges::minmax(points, {}, &Point::y);
  const Scale x(points.front().x, points.back().x, 1, 76, 466);
  const Scale y(std::min(lowest.y, baseline.value_or(lowest.y)),
                std::max(highest.y, baseline.value_or(highest.y)), 1e-30, 232, 16);
  const auto label = [](double left, double top, const char* anchor, std::string_view text) {
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", left, top, anchor,
                       escaped(text));
  };
  const auto rule = [&](const char* kind, double value) {
    return fmt::format(R"(<line class="{0}" x1="{1}" x2="{2}" y1="{3:.1f}" y2="{3:.1f}"/>)", kind, x.from,
                       x.to, y(value));
  };

  std::string markup =
      "<svg viewBox=\"0 0 480 270\" role=\"img\">\n" + label((x.from + x.to) / 2, 266, "middle", x_name);
  for (int i = 0; i <= y.steps; ++i)
    markup += rule("grid", y.tick(i)) +
              label(x.from - 6, y(y.tick(i)) + 4, "end", fmt::format("{:.6g}", y.tick(i)));
  for (int i = 0; i <= x.steps; ++i)
    markup += label(x(x.tick(i)), 249, "middle", fmt::format("{:.0f}", x.tick(i)));
  if (baseline)
    markup += rule("baseline", *baseline) +
              label(x.to, y(*baseline) - 5, "end", fmt::format("baseline {:.4g}", *baseline));
  std::string path;
  for (const Point& point : points) {
    path += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
    markup +=
        fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"><title>{} {}: {:.6g}</title></circle>\n",
                    x(point.x), y(point.y), escaped(x_name), point.x, point.y);
  }
  return markup + fmt::format("<polyline points=\"{}\"/></svg>\n", path);
}

}  // namespace halfstep::html
