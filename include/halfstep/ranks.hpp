#pragma once

// What a program of several ranks needs in order to start and to fail in order. `ranks` comes from
// join_job().

#include <exception>
#include <functional>
#include <span>
#include <string>

#include "halfstep/context.hpp"

namespace halfstep {

struct Option;

int rank_in(const Communicator& ranks);

/// Every rank calls it before a job, with the job's table_of(). All throw InputError, naming a rank and its
/// host, unless they have the same version of halfstep, command and options. Paths, and options that suit a
/// host, may differ. docs/clusters.md lists those, and says which inputs are compared.
void agree_on_job(Communicator& ranks, const std::string& command, std::span<const Option> options);

/// Every rank runs its `step`, which must not communicate.
/// If it throws on any rank, every rank throws the first one's error.
void agree_on_errors(Communicator& ranks, const std::function<void()>& step);

/// Call it for any exception that ends a job, with null if no job was joined. One rank calls say(message).
/// It returns if every rank has the error, so that all can exit. Otherwise the others would wait for this
/// one, and it ends them all with `status`.
void end_failed_job(Communicator* ranks, const std::exception& error, int status,
                    const std::function<void(const std::string&)>& say);

}  // namespace halfstep
