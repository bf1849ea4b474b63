#include "job/tables/user_metrics_file.hpp"

#include <numeric>

#include "comm/collectives.hpp"
#include "query/breakdown.hpp"

namespace halfstep {
namespace {

/// Rank 0 gets the sender's.
UserMetrics take_from(Communicator& ranks, int sender, UserMetrics& own) {
  const auto take = [&]<class T>(Array<T>& cells) {
    return concatenate_on_first(ranks, ranks.rank() == sender ? std::move(cells) : Array<T>());
  };
  Array<char> lines;
  if (ranks.rank() == sender) lines.assign(own.users.lines().begin(), own.users.lines().end());
  lines = take(lines);
  UserMetrics taken{Ids(std::string(lines.begin(), lines.end())), take(own.entries), take(own.test_items)};
  for (UserMetrics::Column& column : own.metrics) taken.metrics.push_back({column.name, take(column.values)});
  return taken;
}

}  // namespace

UserMetricsFile::UserMetricsFile(Communicator& ranks, const RowOutput& output, std::span<const int> all_k,
                                 const std::vector<std::string>& inputs)
    : ranks_(ranks), metrics_(all_k.size() * kRankingMetrics.size()) {
  std::vector<std::string> columns{"user", "entries", "test_items"};
  for (const int k : all_k) {
    for (const RankingMetric& metric : kRankingMetrics)
      columns.push_back(column_name(metric, k == all_k[0] ? std::nullopt : std::optional(k)));
  }
  on_first_rank(ranks, [&] { writer_.emplace(output, columns, inputs); });
}

void UserMetricsFile::write(UserMetrics own) {
  own.metrics.resize(metrics_);  // a rank that could not see the model has none
  for (int sender = 0; sender < ranks_.size(); ++sender) {
    const UserMetrics run = take_from(ranks_, sender, own);
    on_first_rank(ranks_, [&] {
      std::vector<Index> rows(run.users.size());
      std::iota(rows.begin(), rows.end(), 0);
      std::vector<ColumnCells> columns{IdCells{&run.users, rows}, run.entries, run.test_items};
      for (const UserMetrics::Column& column : run.metrics) columns.emplace_back(column.values);
      writer_->write(columns);
    });
  }
  on_first_rank(ranks_, [&] { writer_->finish(); });
}

}  // namespace halfstep
