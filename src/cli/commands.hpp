#pragma once

// A command fills in a job of the library from its options, runs it, and prints the result.

#include "cli/command.hpp"
#include "cli/session.hpp"

namespace halfstep::cli {

// training_commands.cpp
Command train_command(Session& session);
Command tune_command(Session& session);

// query_commands.cpp
Command evaluate_command(Session& session);
Command recommend_command(Session& session);
Command similar_command(Session& session);
Command audience_command(Session& session);
Command predict_command(Session& session);
Command explain_command(Session& session);
Command extend_command(Session& session);

// stage_commands.cpp
Command nmf_command(Session& session);
Command polar_command(Session& session);
Command align_command(Session& session);
Command sequence_command(Session& session);

// file_commands.cpp
Command export_command(Session& session);
Command split_command(Session& session);
Command generate_command(Session& session);

// info_command.cpp
Command info_command(Session& session);

}  // namespace halfstep::cli
