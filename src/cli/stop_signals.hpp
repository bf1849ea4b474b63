#pragma once

namespace halfstep::cli {

/// From now on SIGUSR1 is a request to stop.
void listen_for_usr1();
/// So are SIGINT and SIGTERM, of which a later one ends the process. Call it only for a job that asks
/// stop_requested().
void listen_for_interrupts();
bool stop_requested();

}  // namespace halfstep::cli
