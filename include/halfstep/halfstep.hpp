#pragma once

// The core library. tables.hpp and job.hpp belong to libraries of their own.

#include "halfstep/batched_cg.hpp"
#include "halfstep/context.hpp"
#include "halfstep/error.hpp"
#include "halfstep/export.hpp"
#include "halfstep/generate.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/layers.hpp"
#include "halfstep/matrix_files.hpp"
#include "halfstep/model.hpp"
#include "halfstep/nmf.hpp"
#include "halfstep/polar.hpp"
#include "halfstep/query.hpp"
#include "halfstep/sequence.hpp"
#include "halfstep/split.hpp"
#include "halfstep/train.hpp"
#include "halfstep/tune.hpp"
