#include "varlake/encoding/simd.h"

#include <arrow/util/cpu_info.h>

namespace varlake {
namespace {

SimdLevel DetectSimdLevel() {
  using arrow::internal::CpuInfo;
  const CpuInfo& cpu = *CpuInfo::GetInstance();
  if (!cpu.IsSupported(CpuInfo::AVX2 | CpuInfo::BMI1 | CpuInfo::BMI2)) return SimdLevel::kBaseline;
  return cpu.IsSupported(CpuInfo::AVX512) ? SimdLevel::kAvx512 : SimdLevel::kAvx2;
}

}  // namespace

std::atomic<SimdLevel>& ActiveSimdLevel() {
  static std::atomic<SimdLevel> level = DetectSimdLevel();
  return level;
}

}  // namespace varlake
