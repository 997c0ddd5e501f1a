// All of dwconv that needs only xsimd.
#pragma once

#include "dwconv/depthwise.hpp"
#include "dwconv/reference/depthwise.hpp"
#include "dwconv/version.hpp"
