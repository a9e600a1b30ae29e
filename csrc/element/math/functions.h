// The definition of every row of table.h.
#pragma once

#include "element/math/exp.h"
#include "element/math/table.h"
#include "element/math/tanh.h"
