// core: how a call reports failure.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <utility>

#include "dwconv/core/config.hpp"
#include "dwconv/core/dtypes.hpp"

namespace dwconv {

enum class StatusCode {
  ok,
  null_data,         ///< a view that has elements has no pointer
  invalid_argument,  ///< a value is outside its range
  shape_mismatch,    ///< two arguments disagree about a size
  layout_mismatch,   ///< the strides are not of the layout that the call needs
  overlap,           ///< the output shares memory with an input, or with itself
  buffer_too_small,  ///< the caller's storage or workspace is short
  overflow,          ///< a size does not fit in an Index
  out_of_memory,
};

/// Success, or the reason for a refusal. Nothing is formatted until message() is called.
class [[nodiscard]] Status {
 public:
  DWCONV_INLINE Status() = default;

  /// Both texts must be static. In `text`, "{}" is the next value, and "{f}" the next value as float bits.
  DWCONV_INLINE Status(StatusCode code, const char* argument, const char* text, Index first = 0,
                       Index second = 0, Index third = 0, Index fourth = 0)
      : code_(code), argument_(argument), text_(text), values_{first, second, third, fourth} {}

  [[nodiscard]] DWCONV_INLINE bool ok() const { return code_ == StatusCode::ok; }
  DWCONV_INLINE explicit operator bool() const { return ok(); }
  [[nodiscard]] DWCONV_INLINE StatusCode code() const { return code_; }

  /// The name of the argument at fault; empty on success.
  [[nodiscard]] DWCONV_INLINE const char* argument() const { return argument_; }

  /// For example "bias: has 3 elements, but there are 4 output channels".
  [[nodiscard]] DWCONV_INLINE std::string message() const {
    if (ok()) return "ok";
    std::string result = std::string(argument_) + ": ";
    const Index* value = values_;
    for (const char* at = text_; *at != '\0'; ++at) {
      if (*at != '{') {
        result += *at;
        continue;
      }
      char number[32];
      if (at[1] == 'f') {
        const auto real = detail::bit_cast<float>(static_cast<std::uint32_t>(*value++));
        std::snprintf(number, sizeof number, "%g", static_cast<double>(real));
      } else {
        std::snprintf(number, sizeof number, "%lld", static_cast<long long>(*value++));
      }
      result += number;
      at = std::strchr(at, '}');
    }
    return result;
  }

 private:
  StatusCode code_ = StatusCode::ok;
  const char* argument_ = "";
  const char* text_ = "";
  Index values_[4] = {};
};

/// A value, or the Status that says why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  DWCONV_INLINE Result(T value) : value_(std::move(value)) {}
  DWCONV_INLINE Result(const Status& failure) : status_(failure) {}
  DWCONV_INLINE Result(Result&&) noexcept = default;
  DWCONV_INLINE Result& operator=(Result&&) noexcept = default;
  DWCONV_INLINE ~Result() = default;
  DWCONV_INLINE Result(const Result&) = default;
  DWCONV_INLINE Result& operator=(const Result&) = default;

  [[nodiscard]] DWCONV_INLINE bool ok() const { return status_.ok(); }
  DWCONV_INLINE explicit operator bool() const { return ok(); }
  DWCONV_INLINE Status status() const { return status_; }

  DWCONV_INLINE void fail(const Status& failure) { status_ = failure; }

  /// On a failed result these throw std::invalid_argument, or abort where exceptions are off.
  DWCONV_INLINE T& value() & {
    require();
    return value_;
  }
  [[nodiscard]] DWCONV_INLINE const T& value() const& {
    require();
    return value_;
  }
  DWCONV_INLINE T value() && {
    require();
    return std::move(value_);
  }

  DWCONV_INLINE T& operator*() & { return value(); }
  DWCONV_INLINE const T& operator*() const& { return value(); }
  DWCONV_INLINE T operator*() && { return std::move(value()); }
  DWCONV_INLINE T* operator->() { return &value(); }
  DWCONV_INLINE const T* operator->() const { return &value(); }

 private:
  DWCONV_INLINE void require() const {
    if (ok()) return;
#ifdef __cpp_exceptions
    throw std::invalid_argument(status_.message());
#else
    std::abort();
#endif
  }

  T value_{};  // not std::optional, whose members would be shared between targets
  Status status_;
};

}  // namespace dwconv

/// Returns early with the Status of a failed step.
#define DWCONV_TRY(step) \
  if (const ::dwconv::Status dwconv_status = (step); !dwconv_status.ok()) return dwconv_status
