#include "io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/portable.hpp"

namespace halfstep {
namespace {

constexpr std::size_t kLengthAt = 8;

/// Of the header's length, which depends on the version.
std::size_t width_of_length(std::string_view prefix) { return prefix[6] == 1 ? 2 : 4; }

/// What follows a key of the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at =
      header.find_first_not_of("'\": (", std::min(header.find(key), header.size()) + key.size());
  if (at == std::string_view::npos) refuse("its header has no {}", key);
  return header.substr(at);
}

}  // namespace

std::string npy_header(const char* type, const NpyShape& shape) {
  using namespace std::string_literals;
  constexpr std::size_t kAlignment = 64;
  std::string header = "\x93NUMPY\x01\x00\x00\x00"s;
  const std::size_t prefix = header.size();
  header += fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                        fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.resize(round_up(header.size() + 1, kAlignment), ' ');
  header.back() = '\n';
  const std::size_t length = header.size() - prefix;
  header[prefix - 2] = static_cast<char>(length % 256);
  header[prefix - 1] = static_cast<char>(length / 256);
  return header;
}

std::size_t npy_head_bytes(std::string_view prefix) {
  if (prefix.size() < kNpyPrefixBytes) refuse("it is cut short");
  std::uint32_t length = 0;
  std::memcpy(&length, &prefix[kLengthAt], width_of_length(prefix));
  return kLengthAt + width_of_length(prefix) + length;
}

NpyHead parse_npy_head(std::string_view bytes) {
  NpyHead head{.start = npy_head_bytes(bytes)};
  if (bytes.size() < head.start) refuse("it is cut short");
  const std::string_view header = bytes.substr(0, head.start).substr(kLengthAt + width_of_length(bytes));
  std::string_view rest = value_of(header, "shape");
  for (Offset size = 0;; head.shape.push_back(size)) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
    if (error != std::errc()) break;
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(", ", end - rest.data())));
  }
  head.type = value_of(header, "descr").substr(0, 3);
  head.by_columns = value_of(header, "fortran_order").starts_with("True");
  return head;
}

}  // namespace halfstep
