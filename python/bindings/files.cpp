// Reading and writing table files, through halfstep._files.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

#include "file_calls.hpp"
#include "keywords.hpp"

namespace halfstep::python {
namespace {

using Path = std::filesystem::path;

const FileCalls& file_calls() {
  const auto calls = nb::cast<nb::capsule>(nb::module_::import_("halfstep._arrow").attr("file_calls")());
  return *static_cast<const FileCalls*>(calls.data());
}

Source source_of(const std::vector<Path>& paths, const ReadOptions& reading) {
  return file_calls().in_files({paths.begin(), paths.end()}, reading);
}

Interactions read_whole(const Source& source) {
  ReadOptions reading = source.reading;
  reading.on_warning = warn;
  reading.should_stop = never_but_for_signals;
  const std::vector<Path> paths(source.paths.begin(), source.paths.end());
  Interactions rows = released([&] { return source.read_whole(paths, reading); });
  rows.catalogues = source.catalogues;
  return rows;
}

std::shared_ptr<Catalogue> read_features(const Path& path, const std::string& side,
                                         const nb::str& id_column) {
  const Source files = file_calls().in_files({}, {});
  const std::string name = to_bytes(id_column);
  return released([&] { return std::make_shared<Catalogue>(files.read_catalogue(path, side, name)); });
}

/// Returns the numbers of training rows, of test rows, and of test rows that are in training too.
nb::tuple split_files(nb::handle data, nb::handle flags, const Path& train, const Path& test) {
  SplitJob job{take_source(data), train, test, options_from<SplitOptions>(flags)};
  const FileCalls& calls = file_calls();
  SplitResult result;
  released([&] {
    calls.checking(check_signals, [&] {
      result = calls.split(std::move(job), {.on_warning = warn, .should_stop = never_but_for_signals});
    });
  });
  return nb::make_tuple(result.train_rows, result.test_rows, result.seen_rows);
}

void export_to(const Model& model, const Path& output, nb::handle name) {
  const auto format = argument_of<ExportFormat>("format", name);
  if (format == ExportFormat::kImplicit) return released([&] { export_implicit(model, output); });
  const FileCalls& calls = file_calls();
  released([&] { calls.checking(check_signals, [&] { calls.export_model(model, format, output); }); });
}

}  // namespace

Source take_source(nb::handle data) {
  return nb::isinstance<Source>(data) ? nb::cast<Source>(data)
                                      : in_memory(std::move(nb::cast<Interactions&>(data)));
}

void bind_files(nb::module_& module) {
  nb::class_<Source>(module, "Source").def_static("of", source_of).def("read", read_whole);
  module.def("read_features", read_features);
  module.def("split_files", split_files);
  module.def("export", export_to);
}

}  // namespace halfstep::python
