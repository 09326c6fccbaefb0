#pragma once

// The whole public API. Every function reports failure by throwing fovea::Error.

#include "fovea/batch.h"
#include "fovea/convert.h"
#include "fovea/documents.h"
#include "fovea/estimate.h"
#include "fovea/io.h"
#include "fovea/model.h"
#include "fovea/model_list.h"
#include "fovea/preprocessor.h"
#include "fovea/system.h"
#include "fovea/types/error.h"
