#pragma once

// The pieces of a report. Each returns markup, and escapes every argument but those named `markup`.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace halfstep::html {

using Cells = std::vector<std::vector<std::string>>;

struct Point {
  int x;
  double y;
};

struct Bar {
  std::string label;
  double length;
  std::string figure;
};

std::string page(std::string_view title, std::string_view markup);
std::string section(std::string_view id, std::string_view title, std::string_view markup);
std::string paragraph(std::string_view text);
std::string warning(std::string_view text);
/// The header may be empty.
std::string table(const std::vector<std::string>& header, const Cells& rows);
std::string bars(std::span<const Bar> all);
/// There is at least one point, and they ascend in x.
std::string curve(std::span<const Point> points, std::string_view x_name, std::optional<double> baseline);

}  // namespace halfstep::html
