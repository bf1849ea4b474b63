#include "job/origins.hpp"

#include "model/provenance.hpp"

namespace halfstep {
namespace fs = std::filesystem;
namespace {

std::string absolute_name(const fs::path& path) {
  return path.empty() ? "" : fs::absolute(path).lexically_normal();
}

}  // namespace

Provenance begin_provenance(const Context& context) {
  return {time_now(), HALFSTEP_VERSION, context.ranks(), context.description()};
}

void add_files(Provenance& provenance, const std::string& role, const Source& source) {
  for (const auto& [path, bytes] : source.files_read)
    provenance.files.push_back({role, absolute_name(path), bytes});
}

void add_files(Provenance& provenance, const Catalogues& catalogues) {
  for (const auto& [role, own] :
       {std::pair("user-features", catalogues.users), std::pair("item-features", catalogues.items)}) {
    if (own && !own->path.empty()) provenance.files.push_back({role, absolute_name(own->path), own->bytes});
  }
}

void add_model(Provenance& provenance, const std::string& role, const std::string& folder,
               const Model* model) {
  if (model != nullptr) provenance.models.push_back({role, absolute_name(folder), model->provenance.time});
}

}  // namespace halfstep
