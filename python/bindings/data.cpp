// Interactions, from the columns of a table or from a matrix.

#include <nanobind/stl/tuple.h>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "bindings.hpp"

namespace halfstep::python {
namespace {

/// A column of ids, as an array of int64 or as a list of str.
class IdColumn {
 public:
  explicit IdColumn(nb::handle column) {
    if (nb::try_cast(column, numbers_, false)) return;
    for (const nb::handle text : column) texts_.push_back(to_bytes(text));
  }

  [[nodiscard]] Offset size() const {
    return numbers_.is_valid() ? static_cast<Offset>(numbers_.size()) : std::ssize(texts_);
  }
  [[nodiscard]] std::vector<std::string> texts(Offset begin, Offset end) const {
    if (!numbers_.is_valid()) return {texts_.begin() + begin, texts_.begin() + end};
    std::vector<std::string> digits(end - begin);
    std::transform(numbers_.data() + begin, numbers_.data() + end, digits.begin(),
                   [](Offset number) { return std::to_string(number); });
    return digits;
  }

 private:
  Input<std::int64_t> numbers_;
  std::vector<std::string> texts_;
};

/// Empty `values` are all 1, and `times` may be empty too.
Interactions from_columns(nb::handle user_ids, nb::handle item_ids, const Input<float>& values,
                          const Input<double>& times, int kind) {
  const IdColumn users(user_ids);
  const IdColumn items(item_ids);
  const nb::gil_scoped_release released;
  if (users.size() != items.size())
    refuse("there are {} users and {} items, which must be as many", users.size(), items.size());
  for (const Offset size : {values.size(), times.size()}) {
    if (size != 0 && size != users.size()) refuse("the columns differ in length");
  }
  InteractionsBuilder builder;
  parallel_blocks(users.size(), kEntryBlock, [&](Offset begin, Offset end) {
    const std::array texts{users.texts(begin, end), items.texts(begin, end)};
    const std::vector<std::string_view> own_users(texts[0].begin(), texts[0].end());
    const std::vector<std::string_view> own_items(texts[1].begin(), texts[1].end());
    const auto part_of = [&](const auto& column) {
      return column.size() == 0 ? std::span(column.data(), 0)
                                : std::span(column.data() + begin, column.data() + end);
    };
    builder.add({own_users, own_items, part_of(values), part_of(times), static_cast<std::uint64_t>(begin)});
  });
  return std::move(builder).finish(static_cast<ValueKind>(kind));
}

Interactions from_matrix(Offset height, Offset width, const Input<Index>& rows, const Input<Index>& columns,
                         const Input<float>& values, int kind) {
  const nb::gil_scoped_release released;
  return interactions_of({height,
                          width,
                          {rows.data(), rows.size()},
                          {columns.data(), columns.size()},
                          {values.data(), values.size()}},
                         static_cast<ValueKind>(kind));
}

/// `samples` has some of each column's cells as text. Returns the user's, item's, value's and time's column,
/// and the kind of values.
std::tuple<int, int, int, int, int> find_columns(const std::vector<std::string>& names,
                                                 const std::vector<std::vector<std::string>>& samples,
                                                 const std::string& user, const std::string& item,
                                                 const std::string& value, const std::string& time) {
  const ColumnChoice found = choose_columns(names, samples, {user, item, value, time});
  return {found.user, found.item, found.value, found.time, static_cast<int>(found.values)};
}

}  // namespace

void bind_data(nb::module_& module) {
  nb::class_<Interactions>(module, "Interactions")
      .def_static("from_columns", from_columns)
      .def_static("from_matrix", from_matrix);
  module.def("find_columns", find_columns);
  module.attr("NO_VALUES") = static_cast<int>(ValueKind::kNone);
  module.attr("RATINGS") = static_cast<int>(ValueKind::kRating);
}

}  // namespace halfstep::python
