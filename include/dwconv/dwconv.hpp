// All of dwconv that needs only xsimd.
#pragma once

#include "dwconv/conv.hpp"
#include "dwconv/depthwise.hpp"
#include "dwconv/reference/conv.hpp"
#include "dwconv/reference/depthwise.hpp"
#include "dwconv/separable.hpp"
#include "dwconv/version.hpp"
