#pragma once

// Each is defined in the file named for it.

#include "cli/command.hpp"
#include "cli/session.hpp"

namespace halfstep::cli {

std::unique_ptr<Command> train_command(Session& session);
std::unique_ptr<Command> evaluate_command(Session& session);
std::unique_ptr<Command> recommend_command(Session& session);
std::unique_ptr<Command> similar_command(Session& session);
std::unique_ptr<Command> predict_command(Session& session);
std::unique_ptr<Command> tune_command(Session& session);
std::unique_ptr<Command> export_command(Session& session);
std::unique_ptr<Command> nmf_command(Session& session);
std::unique_ptr<Command> polar_command(Session& session);
std::unique_ptr<Command> align_command(Session& session);
std::unique_ptr<Command> sequence_command(Session& session);
std::unique_ptr<Command> split_command(Session& session);
std::unique_ptr<Command> generate_command(Session& session);
std::unique_ptr<Command> info_command(Session& session);

}  // namespace halfstep::cli
