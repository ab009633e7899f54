#pragma once

#include <cstdint>
#include <random>
#include <string>

namespace varlake::test {

/// Documents, layouts and paths over the same few names, so that they often meet and often clash.
class RandomJson {
 public:
  explicit RandomJson(uint64_t seed) : random_(seed) {}

  /// Spelt as to_json spells it, so that what comes back can be compared as text.
  std::string Document(int depth = 3);

  /// A type for `--shredding`.
  std::string Layout(int depth = 3);

  /// Such as `$['a'][0]`.
  std::string Path();

  int Below(int limit) { return static_cast<int>(random_() % limit); }

 private:
  std::string Scalar();

  std::mt19937_64 random_;
};

}  // namespace varlake::test
