#include "job/sources.hpp"

#include "base/fail.hpp"
#include "data/ratings.hpp"
#include "data/renumber.hpp"
#include "data/sharding.hpp"
#include "io/paths.hpp"

namespace halfstep {

ReadOptions reading_of(Source& source, const JobObserver& voice) {
  if (source.empty()) refuse("no data was given");
  if (source.read_whole == nullptr || source.read_share == nullptr)
    refuse("cannot read {}: a source of files must come from in_files()", source.paths[0]);
  ReadOptions reading = source.reading;
  reading.on_note = voice.on_note;
  reading.on_warning = voice.on_warning;
  reading.on_progress = [&voice](Offset done, Offset total) { voice.on_progress({"reading", done, total}); };
  reading.should_stop = voice.should_stop;
  reading.on_file = [&source](const auto& path, Offset bytes) {
    source.files_read.emplace_back(path, bytes);
  };
  return reading;
}

ReadOptions reading_for_held_out_rows(ReadOptions training) {
  training.preparation = {.event_column = training.preparation.event_column,
                          .event_weights = training.preparation.event_weights};
  training.events_optional = true;
  return training;
}

ReadOptions reading_for_test(ReadOptions given, const Model& model) {
  Preparation& steps = given.preparation;
  if (steps.event_weights == "none") {
    steps.event_weights.clear();
    return given;
  }
  given.events_optional = steps.event_weights.empty() && steps.event_column.empty();
  if (steps.event_weights.empty()) steps.event_weights = model.preparation.event_weights;
  if (steps.event_column.empty()) steps.event_column = model.preparation.event_column;
  return given;
}

ReadOptions reading_for_history(ReadOptions given, const Model& model) {
  given = reading_for_test(std::move(given), model);
  Preparation& steps = given.preparation;
  const Preparation& trained = model.preparation;
  if (steps.half_life == "none") {
    steps.half_life.clear();
  } else if (steps.half_life.empty()) {
    steps.half_life = trained.half_life;
    if (steps.decay_from == DecayFrom::kLatest) steps.decay_from = trained.decay_from;
  }
  given.times = model.network && !model.network->options.file_order;
  return given;
}

Catalogues take_catalogues(const Source& source) {
  Catalogues catalogues = source.rows ? source.rows->catalogues : Catalogues();
  const auto take = [&](auto member, const std::string& path, std::string_view side,
                        const std::string& id_column) {
    if (source.catalogues.*member) catalogues.*member = source.catalogues.*member;
    if (path.empty()) return;
    if (source.read_catalogue == nullptr)
      refuse("cannot read {}: a source of files must come from in_files()", path);
    catalogues.*member = with_own_errors(
        [&] { return std::make_shared<const Catalogue>(source.read_catalogue(path, side, id_column)); });
  };
  take(&Catalogues::users, source.user_features, "user", source.reading.user_column);
  take(&Catalogues::items, source.item_features, "item", source.reading.item_column);
  if (!source.catalogues.columns.empty()) catalogues.columns = source.catalogues.columns;
  return catalogues;
}

Interactions take_share(Context& context, Source& source, const JobObserver& voice) {
  if (source.rows) return std::move(*source.rows);
  const ReadOptions reading = reading_of(source, voice);
  return source.read_share(context, to_paths(source.paths), reading);
}

Interactions take_whole(Source& source, const JobObserver& voice) {
  if (source.rows) return std::move(*source.rows);
  const ReadOptions reading = reading_of(source, voice);
  return source.read_whole(to_paths(source.paths), reading);
}

Interactions take_with_features(Source& source, const JobObserver& voice) {
  Catalogues catalogues = take_catalogues(source);
  Interactions rows =
      source.empty() && (catalogues.users || catalogues.items) ? Interactions() : take_whole(source, voice);
  rows.catalogues = std::move(catalogues);
  return rows;
}

Interactions run_of_users(Communicator& ranks, Interactions share) {
  deal_users(ranks, share);
  even_out_entries(ranks, share);
  drop_unused_ids(share, Axis::kUsers);
  drop_unused_ids(share, Axis::kItems);
  return share;
}

Interactions gathered_on_first(Communicator& ranks, Interactions share) {
  collectively(ranks, [&] { check_entries(share); });
  share_ids(ranks, share, Axis::kUsers);
  share_ids(ranks, share, Axis::kItems);
  share.entries = concatenate_on_first(ranks, std::move(share.entries));
  share.times = concatenate_on_first(ranks, std::move(share.times));
  return share;
}

}  // namespace halfstep
