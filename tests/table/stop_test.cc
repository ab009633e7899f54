#include "varlake/stop.h"

#include <fmt/format.h>

#include <future>

#include "table_fixture.h"
#include "varlake/table/writer_turn.h"

namespace varlake::test {
namespace {

Lines Documents(int version) {
  Lines lines;
  for (int id = 0; id < 50; ++id)
    lines.push_back(fmt::format(R"({{"id":{},"v":{}}})", id, version));
  return lines;
}

TEST(Stop, AWriteThatIsStoppedLeavesTheTableAsItWas) {
  for (const auto stage : {Progress::Stage::kReading, Progress::Stage::kWriting}) {
    const TestTable table;
    table.Write(Documents(1), {.key = "id"});
    const Lines rows = table.Rows();
    const Lines files = table.DataFiles();
    {
      std::stop_source source;
      const StopScope scope(source.get_token());
      const auto stop = [&](const Progress& progress) {
        if (progress.stage == stage) source.request_stop();
      };
      EXPECT_TRUE(table.TryWrite(Documents(2), {.on_progress = stop}).status().IsCancelled());
      EXPECT_TRUE(table.TryScan().status().IsCancelled());
    }
    EXPECT_EQ(table.Rows(), rows);
    EXPECT_EQ(table.DataFiles(), files);
    EXPECT_EQ(table.Write(Documents(2)).updated, 50);
  }
}

TEST(Stop, EndsTheWaitForAnotherWriter) {
  const TestTable table;
  table.Write(Documents(1), {.key = "id"});
  const auto held = Unwrap(LockTable(table.location()));
  std::stop_source source;
  auto waiting = std::async(std::launch::async, [&] {
    const StopScope scope(source.get_token());
    return LockTable(table.location()).status();
  });
  source.request_stop();
  EXPECT_TRUE(waiting.get().IsCancelled());
}

}  // namespace
}  // namespace varlake::test
