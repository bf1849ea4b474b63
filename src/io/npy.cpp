#include "io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/portable.hpp"

namespace halfstep {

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

}  // namespace halfstep
