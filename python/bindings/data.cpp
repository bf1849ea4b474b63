// Interactions, from the columns of a table or from a matrix.

#include <nanobind/stl/tuple.h>

#include <deque>
#include <numeric>

#include "keywords.hpp"

namespace halfstep::python {
namespace {

std::string_view without_padding(std::string_view id) {
  id.remove_prefix(std::min(id.find_first_not_of(" \t"), id.size()));
  return id.substr(0, id.find_last_not_of(" \t") + 1);
}

/// A column of ids: an array of int64 or uint64, a list of str or bytes, or Arrow's pair of offsets and
/// bytes. It copies none of them, and once made is read without the GIL.
class IdColumn {
 public:
  explicit IdColumn(nb::handle column) {
    if (nb::isinstance<nb::list>(column)) {
      // Another thread could change the list, and so free its texts.
      objects_ = nb::tuple(column);
      texts_.reserve(objects_.size());
      for (const nb::handle text : objects_) texts_.push_back(bytes_of(text));
    } else if (nb::isinstance<nb::tuple>(column)) {
      std::tie(offsets_, bytes_) = nb::cast<std::tuple<Input<Offset>, Input<std::uint8_t>>>(column);
    } else if (!nb::try_cast(column, unsigned_, false)) {
      signed_ = nb::cast<Input<std::int64_t>>(column);
    }
  }

  [[nodiscard]] Offset size() const {
    if (signed_.is_valid()) return static_cast<Offset>(signed_.size());
    if (unsigned_.is_valid()) return static_cast<Offset>(unsigned_.size());
    return offsets_.is_valid() ? static_cast<Offset>(offsets_.size()) - 1 : std::ssize(texts_);
  }

  /// Those of rows [begin, end). Texts are listed in `storage`.
  [[nodiscard]] IdSpan ids(Offset begin, Offset end, std::vector<std::string_view>& storage) const {
    if (signed_.is_valid()) return std::span(signed_.data() + begin, signed_.data() + end);
    if (unsigned_.is_valid()) return std::span(unsigned_.data() + begin, unsigned_.data() + end);
    storage.reserve(end - begin);
    for (Offset row = begin; row < end; ++row) storage.push_back(without_padding(text(row)));
    return storage;
  }

 private:
  std::string_view bytes_of(nb::handle text) {
    if (nb::bytes bytes; nb::try_cast(text, bytes)) return {bytes.c_str(), bytes.size()};
    // This fails where surrogates stand for bytes that are not UTF-8.
    if (std::string_view bytes; nb::try_cast(text, bytes)) return bytes;
    return escaped_.emplace_back(to_bytes(text));
  }

  [[nodiscard]] std::string_view text(Offset row) const {
    if (!offsets_.is_valid()) return texts_[row];
    const char* const bytes = reinterpret_cast<const char*>(bytes_.data());
    return {bytes + offsets_.data()[row], bytes + offsets_.data()[row + 1]};
  }

  Input<std::int64_t> signed_;
  Input<std::uint64_t> unsigned_;
  Input<Offset> offsets_;
  Input<std::uint8_t> bytes_;
  nb::tuple objects_;
  std::deque<std::string> escaped_;
  Array<std::string_view> texts_;
};

/// Empty `values` are all 1. `times` and `events`, which are texts, may be empty too.
Interactions from_columns(nb::handle user_ids, nb::handle item_ids, const Input<float>& values,
                          const Input<double>& times, nb::handle event_kinds, int kind,
                          const ReadOptions& reading) {
  const IdColumn users(user_ids);
  const IdColumn items(item_ids);
  const IdColumn events(event_kinds);
  if (users.size() != items.size())
    throw InputError(
        fmt::format("there are {} users and {} items, which must be as many", users.size(), items.size()));
  for (const Offset size :
       {static_cast<Offset>(values.size()), static_cast<Offset>(times.size()), events.size()}) {
    if (size != 0 && size != users.size()) throw InputError("the columns differ in length");
  }
  const auto add = [&](InteractionsBuilder& builder, Offset begin, Offset end) {
    std::vector<std::string_view> user_texts;
    std::vector<std::string_view> item_texts;
    std::vector<std::string_view> event_texts;
    if (events.size() > 0) std::ignore = events.ids(begin, end, event_texts);
    const auto part_of = [&](const auto& column) {
      return column.size() == 0 ? std::span(column.data(), 0)
                                : std::span(column.data() + begin, column.data() + end);
    };
    builder.add_typed({users.ids(begin, end, user_texts), items.ids(begin, end, item_texts), part_of(values),
                       part_of(times), static_cast<std::uint64_t>(begin), event_texts});
  };
  Interactions data = released([&] {
    return build_interactions(users.size(), static_cast<ValueKind>(kind), add, reading.preparation,
                              {.times = reading.times});
  });
  std::ranges::for_each(data.warnings, warn);
  return data;
}

Interactions from_matrix(Offset height, Offset width, const Input<Index>& rows, const Input<Index>& columns,
                         const Input<float>& values, int kind, const ReadOptions& reading) {
  // A matrix's values are the weights already.
  const Preparation preparation = reading.events_optional ? Preparation() : reading.preparation;
  return released([&] {
    return interactions_of({height,
                            width,
                            {rows.data(), rows.size()},
                            {columns.data(), columns.size()},
                            {values.data(), values.size()}},
                           static_cast<ValueKind>(kind), preparation);
  });
}

/// `samples` has some of each column's cells as text. Returns the user's, item's, value's, time's and event's
/// column, and the kind of values.
std::tuple<int, int, int, int, int, int> find_columns(const std::vector<std::string>& names,
                                                      const std::vector<std::vector<std::string>>& samples,
                                                      const ReadOptions& reading) {
  const ColumnChoice found = choose_columns(names, samples, reading);
  // Python has no notes, and these are all of something that may not be meant.
  std::ranges::for_each(found.notes, warn);
  std::ranges::for_each(found.warnings, warn);
  return {found.user,  found.item,
          found.value, reading.reads_times() ? found.time : -1,
          found.event, static_cast<int>(found.values)};
}

ReadOptions for_training(nb::handle flags, bool times) {
  auto reading = options_from<ReadOptions>(flags);
  reading.times = times;
  validate(reading.preparation);
  return reading;
}

ReadOptions for_history(nb::handle flags, const Model& model) {
  auto reading = options_from<ReadOptions>(flags);
  // Keywords that the model was trained with are no request to weigh this history.
  const Preparation given = std::exchange(reading.preparation, {});
  const auto take_if_changed = [&](auto member) {
    if (given.*member != model.preparation.*member) reading.preparation.*member = given.*member;
  };
  take_if_changed(&Preparation::event_column);
  take_if_changed(&Preparation::event_weights);
  take_if_changed(&Preparation::half_life);
  reading.preparation.decay_from = given.decay_from;
  return reading_for_history(std::move(reading), model);
}

ReadOptions for_pairs(nb::handle flags) {
  auto reading = options_from<ReadOptions>(flags);
  reading.preparation = {};
  reading.value_column = "none";
  reading.may_be_empty = true;
  return reading;
}

/// Returns the numbers of the training rows and of the test rows. No row of `data` may have been dropped.
nb::tuple split_rows(Interactions& data, nb::handle flags) {
  const auto options = options_from<SplitOptions>(flags);
  data.sources.resize(data.entries.size());
  std::iota(data.sources.begin(), data.sources.end(), 0);
  Split parts = released([&] { return split(data, options); });
  std::ranges::for_each(released([&] { return parts.warnings(); }), warn);
  const auto numbers_of = [](Interactions& part) {
    return to_numpy(std::move(part.sources), {part.entries.size()});
  };
  return nb::make_tuple(numbers_of(parts.train), numbers_of(parts.test));
}

}  // namespace

void bind_data(nb::module_& module) {
  nb::class_<Interactions>(module, "Interactions")
      .def(nb::init())
      .def_static("from_columns", from_columns)
      .def_static("from_matrix", from_matrix);
  nb::class_<ReadOptions>(module, "Reading")
      .def(nb::init())
      .def_static("for_training", for_training)
      .def_static(
          "for_held_out_rows",
          [](nb::handle flags) { return reading_for_held_out_rows(options_from<ReadOptions>(flags)); })
      .def_static("for_pairs", for_pairs)
      .def_static("for_history", for_history);
  module.def("split_rows", split_rows);
  module.def("find_columns", find_columns);
  module.attr("NO_VALUES") = static_cast<int>(ValueKind::kNone);
  module.attr("RATINGS") = static_cast<int>(ValueKind::kRating);
}

}  // namespace halfstep::python
