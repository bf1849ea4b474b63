#include "base/profiled.hpp"

#if HALFSTEP_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

halfstep::Profiled::Profiled(const char* name) { nvtxRangePushA(name); }
halfstep::Profiled::~Profiled() { nvtxRangePop(); }
#else
halfstep::Profiled::Profiled(const char* /*name*/) {}
halfstep::Profiled::~Profiled() = default;
#endif
