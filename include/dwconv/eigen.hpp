// All of dwconv, with what needs Eigen: im2col with its GEMM, views of its tensors, and an executor on its
// thread pool.
#pragma once

#include "dwconv/dwconv.hpp"
#include "dwconv/eigen/gemm_conv.hpp"
#include "dwconv/eigen/im2col.hpp"
#include "dwconv/eigen/tensor_view.hpp"
#include "dwconv/eigen/thread_pool.hpp"
