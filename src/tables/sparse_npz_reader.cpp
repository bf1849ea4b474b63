// What scipy.sparse.save_npz writes. Rows are users, and ids count from 0, as they do for a matrix in Python.

#include <algorithm>

#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "io/npz_reader.hpp"
#include "tables/chosen_columns.hpp"
#include "tables/readers.hpp"

namespace halfstep {
namespace {

/// The row and the column of each entry.
using Places = std::array<Array<Offset>, 2>;

/// Reads the entries in their order, some at a time.
class SparseArchive {
 public:
  explicit SparseArchive(const std::filesystem::path& path)
      : file_(File::open(path)),
        members_(zip_members(file_)),
        format_(array("format").text()),
        values_(array("data")) {
    if (format_ != "csr" && format_ != "csc" && format_ != "coo")
      refuse("its matrix is in the format {}; save matrix.tocsr() instead", shown(format_));
    NpzArray shape = array("shape");
    if (shape.left() != 2) refuse("its matrix must have 2 axes, and has {}", shape.left());
    shape_ = shape.numbers<Offset>(2);
    outer_.emplace(array(format_ == "coo" ? "row" : "indptr"));
    inner_.emplace(array(format_ == "coo" ? "col" : "indices"));
    if (inner_->left() != left()) refuse("its arrays differ in length");
    if (format_ != "coo" && outer_->left() - 1 != shape_[format_ == "csr" ? 0 : 1]) refuse_pointers();
  }

  [[nodiscard]] const std::string& format() const { return format_; }
  [[nodiscard]] Offset left() const { return values_.left(); }

  Array<double> values(Offset count) { return values_.numbers<double>(count); }
  Places places(Offset count) {
    Places places{format_ == "coo" ? outer_->numbers<Offset>(count) : expanded(count),
                  inner_->numbers<Offset>(count)};
    if (format_ == "csc") std::swap(places[0], places[1]);
    for (std::size_t axis = 0; axis < places.size(); ++axis) {
      for (const Offset index : places[axis]) {
        if (index < 0 || index >= shape_[axis]) refuse("its index {} lies outside its shape", index);
      }
    }
    return places;
  }

 private:
  [[noreturn]] static void refuse_pointers() { refuse("its indptr does not fit its shape and its entries"); }

  [[nodiscard]] NpzArray array(const std::string& name) const {
    const auto member = members_.find(name + ".npy");
    if (member == members_.end())
      refuse("it has no array {}, so it is not a sparse matrix from scipy.sparse.save_npz", shown(name));
    return {file_, member->second};
  }

  /// The compressed index of the next entries: entry e has the last index whose pointer is at most e.
  Array<Offset> expanded(Offset count) {
    Array<Offset> indices(count);
    for (Offset& index : indices) {
      while (next_pointer() <= entry_) {
        ++taken_;
        ++index_;
      }
      index = index_;
      ++entry_;
    }
    return indices;
  }

  Offset next_pointer() {
    if (taken_ == pointers_.size()) {
      if (outer_->left() == 0) refuse_pointers();
      pointers_ = outer_->numbers<Offset>(std::min(outer_->left(), kEntryBlock));
      if (!std::ranges::is_sorted(pointers_)) refuse_pointers();
      taken_ = 0;
    }
    return pointers_[taken_];
  }

  File file_;
  std::map<std::string, ZipMember> members_;
  std::string format_;
  NpzArray values_;
  Array<Offset> shape_;
  std::optional<NpzArray> outer_;
  std::optional<NpzArray> inner_;
  Array<Offset> pointers_;
  std::size_t taken_ = 0;
  Offset entry_ = 0;
  Offset index_ = -1;
};

/// As in Matrix Market, flags may swap the sides or leave the values out.
Columns columns_of_matrix(const ReadOptions& options) {
  check_layout_is_rows(options);
  check_without_times_and_events(options.preparation, "a matrix");
  Columns columns =
      find_columns(std::vector<std::string>(3), [](int) { return Contents::kNumbers; }, options);
  if (columns.user > 1 || columns.item > 1)
    refuse("a matrix's users and items are its columns 1 and 2, in either order");
  return columns;
}

void add_entries(const Places& places, std::span<const double> numbers, Offset first, const Columns& columns,
                 Sink& sink) {
  std::vector<std::int64_t> users;
  std::vector<std::int64_t> items;
  std::vector<float> values;
  for (Offset i = 0; i < std::ssize(numbers); ++i) {
    if (const char* fault = columns.value >= 0 ? value_fault(numbers[i]) : nullptr) {
      sink.reject(first + i + 1, fmt::format("the value {} {}", numbers[i], fault));
      continue;
    }
    users.push_back(places[columns.user][i]);
    items.push_back(places[columns.item][i]);
    if (columns.value >= 0) values.push_back(static_cast<float>(numbers[i]));
  }
  sink.add({users, items, values}, first);
  sink.records += std::ssize(users);
}

}  // namespace

void read_sparse_npz(Sink& sink, const Share& share) try {
  SparseArchive matrix(sink.path());
  const Columns columns = columns_of_matrix(sink.options());
  sink.describe(fmt::format("SciPy's {} matrix", matrix.format()), columns);
  sink.row_word = "entry";
  const Offset pieces = ceil_div(matrix.left(), kEntryBlock);
  for (Offset piece = 0; piece < pieces && !sink.stopped(); ++piece) {
    const Offset count = std::min(matrix.left(), kEntryBlock);
    const Places places = matrix.places(count);
    const Array<double> values = matrix.values(count);
    if (piece % share.parts == share.part) add_entries(places, values, piece * kEntryBlock, columns, sink);
    sink.watch().advance(sink.input().bytes / pieces / share.parts);
  }
} catch (const InputError& error) {
  refuse("{}: {}", sink.path().string(), error.what());
}

}  // namespace halfstep
