#pragma once

#include <functional>

#include "data/catalogue_index.hpp"
#include "halfstep/matrix.hpp"
#include "halfstep/model.hpp"

namespace halfstep {

/// Where a number is cut off. A price of 999999 that stands for none would otherwise put its item at the top
/// of every list.
inline constexpr double kFarthestDeviations = 4;

/// Throws InputError for a name that neither catalogue has.
void check_chosen_columns(const Catalogues& catalogues);

/// Decides what each column is, and scales its features over the ids that have entries: `warm` has their
/// places in the index, or -1 for one that it lacks. say() hears each decision. The weights are left empty.
/// Throws InputError if no column is of use.
Features define_features(const CatalogueIndex& index, std::span<const Index> warm,
                         std::span<const std::string> chosen,
                         const std::function<void(const std::string&)>& say);

/// F: the features of the index's ids at `places`. At -1 there is only the constant.
/// Throws InputError if the catalogue lacks a column, or has a cell that is not of its kind.
HostSparse<float> features_of(const Features& features, const CatalogueIndex& index,
                              std::span<const Index> places);

/// Of the ids at `places` whose categories say nothing, since training never saw their values, and of numbers
/// whose marks had to be guessed.
std::vector<std::string> warnings_of_values(const Features& features, const CatalogueIndex& index,
                                            std::span<const Index> places);
/// Of new ids that spreadsheets and pandas leave: a known one with ".0" after it or zeros before it, and the
/// label of a header or of a row of totals.
std::vector<std::string> warnings_of_ids(const Ids& added, const Ids& known, std::string_view side);

/// W'f for each row of F, as factors and biases. Non-negative factors are cut off at 0.
Side prior_means(const Features& features, const HostSparse<float>& rows, const TrainOptions& options);

}  // namespace halfstep
