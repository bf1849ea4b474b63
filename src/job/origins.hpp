#pragma once

// Filling in the provenance of a job's model.

#include "halfstep/context.hpp"
#include "halfstep/source.hpp"

namespace halfstep {

/// Of a job that begins now.
Provenance begin_provenance(const Context& context);
/// The files that were read of the source, as this rank saw them.
void add_files(Provenance& provenance, const std::string& role, const Source& source);
void add_files(Provenance& provenance, const Catalogues& catalogues);
/// `folder` is empty for one in memory, and a null model adds nothing.
void add_model(Provenance& provenance, const std::string& role, const std::string& folder,
               const Model* model);

}  // namespace halfstep
