#include "halfstep/export.hpp"

#include <algorithm>

#include "base/portable.hpp"
#include "io/npz.hpp"
#include "io/output.hpp"

namespace halfstep {
namespace {

/// Each row of the side, followed by the two numbers that `columns` makes of its bias.
template <class Columns>
Array<float> widened(const Side& side, Offset factors, const Columns& columns) {
  Array<float> rows(side.ids.size() * (factors + 2));
  for (Offset row = 0; row < side.ids.size(); ++row) {
    std::ranges::copy(columns(side.bias[row]),
                      std::copy_n(&side.factors[row * factors], factors, &rows[row * (factors + 2)]));
  }
  return rows;
}

/// NumPy pads every id to the longest, and deflating takes the padding out again.
void add_ids(NpzWriter& archive, const std::string& name, const Ids& ids) {
  constexpr Offset kPartRows = 4096;
  const std::size_t width = ids[ids.size() - 1].size();  // the last is the longest
  archive.add_deflated(name, ("|S" + std::to_string(width)).c_str(), {ids.size()},
                       ceil_div<Offset>(ids.size(), kPartRows), [&](Offset part) {
                         const Offset first = part * kPartRows;
                         const Offset count = std::min(kPartRows, ids.size() - first);
                         std::string cells(width * count, '\0');
                         for (Offset i = 0; i < count; ++i)
                           ids[static_cast<Index>(first + i)].copy(&cells[i * width], width);
                         return cells;
                       });
}

}  // namespace

PlainFactors plain_factors(const Model& model) {
  const int factors = model.options.factors;
  if (!model.options.bias) return {factors, model.users.factors, model.items.factors};
  return {factors + 2,
          widened(model.users, factors,
                  [&](float bias) { return std::array{static_cast<float>(bias + model.mean), 1.0F}; }),
          widened(model.items, factors, [](float bias) { return std::array{1.0F, bias}; })};
}

void export_implicit(const Model& model, const std::filesystem::path& path) {
  const PlainFactors plain = plain_factors(model);
  OutputFile output(path);
  NpzWriter archive(output.file());
  const auto add_number = [&]<class T>(const char* name, T number) {
    archive.add(name, kNpyType<T>, {}, std::as_bytes(std::span(&number, 1)));
  };
  archive.add("user_factors", kNpyType<float>, {model.users.ids.size(), plain.factors},
              std::as_bytes(std::span(plain.users)));
  archive.add("item_factors", kNpyType<float>, {model.items.ids.size(), plain.factors},
              std::as_bytes(std::span(plain.items)));
  add_number("factors", Offset{plain.factors});
  add_number("regularization", model.options.regularization.value());
  add_number("alpha", model.options.alpha.value_or(1));
  add_ids(archive, "user_ids", model.users.ids);
  add_ids(archive, "item_ids", model.items.ids);
  archive.finish();
  output.commit();
}

}  // namespace halfstep
