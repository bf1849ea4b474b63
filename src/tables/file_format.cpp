#include "tables/file_format.hpp"

#include <fstream>

namespace halfstep {

Format format_of(const InputFile& input) {
  const std::filesystem::path extension = input.path.extension();
  if (extension == ".parquet") return Format::kParquet;
  if (extension == ".csv" || !input.regular) return Format::kText;
  std::string head(64, '\0');
  std::ifstream(input.path, std::ios::binary).read(head.data(), std::ssize(head));
  if (head.starts_with("PAR1")) return Format::kParquet;
  if (head.starts_with(std::string_view("ARROW1\0", 7))) return Format::kArrowFile;
  if (head.starts_with("\xff\xff\xff\xff")) return Format::kArrowStream;
  return head.starts_with("PK\3\4") && head.find(".npy") != std::string::npos ? Format::kNpz : Format::kText;
}

}  // namespace halfstep
