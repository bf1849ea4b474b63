#pragma once

namespace halfstep::cli {

/// From now on SIGUSR1 is a request to stop with a checkpoint.
void listen_for_usr1();
/// So are the first SIGINT and the first SIGTERM. Call it once there is work worth saving.
void listen_for_interrupts();
void stop_listening_for_interrupts();
bool stop_requested();

}  // namespace halfstep::cli
