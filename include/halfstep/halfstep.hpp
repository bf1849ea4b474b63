#pragma once

// The core library. tables.hpp, file_jobs.hpp, query_jobs.hpp and job.hpp belong to libraries of their own,
// and option_tables.hpp is left to those who need it.

#include "halfstep/batched_cg.hpp"
#include "halfstep/columns.hpp"
#include "halfstep/context.hpp"
#include "halfstep/description.hpp"
#include "halfstep/error.hpp"
#include "halfstep/export.hpp"
#include "halfstep/generate.hpp"
#include "halfstep/interactions.hpp"
#include "halfstep/interruption.hpp"
#include "halfstep/json.hpp"
#include "halfstep/layers.hpp"
#include "halfstep/matrix_files.hpp"
#include "halfstep/model.hpp"
#include "halfstep/nmf.hpp"
#include "halfstep/polar.hpp"
#include "halfstep/query.hpp"
#include "halfstep/ranks.hpp"
#include "halfstep/recommender.hpp"
#include "halfstep/sequence.hpp"
#include "halfstep/split.hpp"
#include "halfstep/train.hpp"
#include "halfstep/training_job.hpp"
#include "halfstep/tune.hpp"
