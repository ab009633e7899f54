#pragma once

#include <arrow/result.h>
#include <arrow/status.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

namespace varlake::test {

inline arrow::Status StatusOf(const arrow::Status& status) { return status; }

template <typename T>
arrow::Status StatusOf(const arrow::Result<T>& result) {
  return result.status();
}

/// The error's message, or "<ok>". For `EXPECT_THAT(ErrorOf(...), HasSubstr(...))`.
template <typename Outcome>
std::string ErrorOf(const Outcome& outcome) {
  return StatusOf(outcome).ok() ? "<ok>" : StatusOf(outcome).message();
}

/// The value, for helpers that cannot use ASSERT. An error fails the test by an exception.
template <typename T>
T Unwrap(arrow::Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return std::move(result).ValueUnsafe();
}

}  // namespace varlake::test

#define ASSERT_OK(outcome) ASSERT_EQ(::varlake::test::ErrorOf(outcome), "<ok>")
#define EXPECT_OK(outcome) EXPECT_EQ(::varlake::test::ErrorOf(outcome), "<ok>")
#define EXPECT_ERROR(outcome, text) \
  EXPECT_THAT(::varlake::test::ErrorOf(outcome), ::testing::HasSubstr(text))
