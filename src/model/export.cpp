#include "halfstep/export.hpp"

#include <algorithm>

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

void add_ids(NpzWriter& archive, const std::string& name, const Ids& ids) {
  std::size_t width = ids[ids.size() - 1].size();  // the last is the longest
  std::string cells(width * ids.size(), '\0');
  for (Index row = 0; row < ids.size(); ++row) ids[row].copy(&cells[row * width], width);
  archive.add(name, ("|S" + std::to_string(width)).c_str(), {ids.size()}, std::as_bytes(std::span(cells)));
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
