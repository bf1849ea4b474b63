#pragma once

#include "cli/session.hpp"
#include "halfstep/query.hpp"
#include "tables/table_writer.hpp"

namespace halfstep::cli {

/// A command that prints a ranked list of items for each of some users or items, its subjects.
class Listing final : public Command {
 public:
  struct Kind {
    const char* command;
    const char* summary;
    /// The first column's name, which is also the flag that picks subjects, and the third column's name.
    const char* subject;
    const char* listed;
    Side Model::* side;
    Lists (*lists_of)(Context&, const Model&, std::span<const Index>, const ListOptions&);
    const char* note_if_explicit = nullptr;
  };

  Listing(Session& session, const Kind& kind);
  void run(Session& session) override;

 private:
  /// Reads the files of --allow and --block.
  [[nodiscard]] ListOptions list_options(Session& session, const Ids& items) const;
  /// The ranks share each batch of subjects, and rank 0 writes all the lists in order.
  void write(Session& session, const Model& model, std::span<const Index> all,
             const ListOptions& wanted) const;

  Kind kind_;
  std::string model_;
  std::vector<std::string> subjects_;
  int top_ = 10;
  std::string allow_;
  std::string block_;
  std::string output_;
  WriteOptions writing_;
};

}  // namespace halfstep::cli
