#pragma once

// What a program of several ranks needs in order to fail in order. `ranks` comes from join_job().

#include <exception>
#include <functional>
#include <string>

#include "halfstep/context.hpp"

namespace halfstep {

int rank_in(const Communicator& ranks);

/// Every rank runs its `step`, which must not communicate.
/// If it throws on any rank, every rank throws the first one's error.
void agree_on_errors(Communicator& ranks, const std::function<void()>& step);

/// Call it for any exception that ends a job, with null if no job was joined. One rank calls say(message).
/// It returns if every rank has the error, so that all can exit. Otherwise the others would wait for this
/// one, and it ends them all with `status`.
void end_failed_job(Communicator* ranks, const std::exception& error, int status,
                    const std::function<void(const std::string&)>& say);

}  // namespace halfstep
