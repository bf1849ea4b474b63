#pragma once

#include <functional>

#include "cli/session.hpp"
#include "halfstep/query.hpp"
#include "tables/table_writer.hpp"

namespace halfstep::cli {

/// What the commands that print ranked lists share: their flags, and the writing.
class Listing {
 public:
  Options options();

  /// Reads the files of --allow and --block.
  [[nodiscard]] ListOptions list_options(Session& session, const Ids& items) const;

  /// Whom the lists are for.
  struct Subjects {
    /// The first column's name, and the third's.
    std::string name;
    std::string listed_name;
    const Ids& ids;
    std::vector<Index> rows;
  };

  /// The ranks take turns at batches of subjects, and rank 0 writes all the lists in order. Every rank calls
  /// it.
  void write(Session& session, const Subjects& subjects, const Ids& items,
             const std::function<Lists(std::span<const Index>)>& lists_of) const;

 private:
  int top_ = 10;
  std::string allow_;
  std::string block_;
  std::string output_;
  WriteOptions writing_;
};

/// The rows of `wanted`, or all rows if it is empty. Throws InputError naming an id that is unknown.
std::vector<Index> rows_of(const std::vector<std::string>& wanted, const Ids& ids, const char* what);

}  // namespace halfstep::cli
