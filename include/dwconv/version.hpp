// The library's version. CMakeLists.txt reads it from here.
#pragma once

#define DWCONV_VERSION_MAJOR 0
#define DWCONV_VERSION_MINOR 1
#define DWCONV_VERSION_PATCH 0

/// For comparisons: 1.2.3 is 10203.
#define DWCONV_VERSION (DWCONV_VERSION_MAJOR * 10000 + DWCONV_VERSION_MINOR * 100 + DWCONV_VERSION_PATCH)
