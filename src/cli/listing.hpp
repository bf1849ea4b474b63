#pragma once

#include "cli/row_output.hpp"
#include "halfstep/query.hpp"

namespace halfstep::cli {

/// A command that prints a ranked list of items for each of some users or items, its subjects.
class Listing : public Command {
 public:
  void run(Session& session) final;

 protected:
  struct Words {
    const char* command;
    const char* summary;
    /// The first column's name, which is also the flag that picks subjects, and the third column's name.
    const char* subject;
    const char* listed;
  };

  Listing(Session& session, const Words& words);

  /// The ids that lists can be made for. Every rank calls it once, and it must not communicate.
  virtual const Ids& find_subjects(Session& session, const Model& model) = 0;
  virtual Lists lists_of(Context& context, const Model& model, std::span<const Index> subjects,
                         const ListOptions& wanted) = 0;

  /// Files that the output must not replace.
  std::vector<std::string> inputs;

 private:
  /// Reads the files of --allow and --block.
  [[nodiscard]] ListOptions list_options(Session& session, const Ids& items) const;
  /// The ranks share each batch of subjects, and rank 0 writes all the lists in order.
  void write(Session& session, const Model& model, const Ids& subjects, std::span<const Index> all,
             const ListOptions& wanted);

  Words words_;
  std::string model_;
  std::vector<std::string> subjects_;
  int top_ = 10;
  std::string allow_;
  std::string block_;
  RowOutput output_;
};

}  // namespace halfstep::cli
