#include <gmock/gmock.h>

#include <filesystem>
#include <map>

#include "table_fixture.h"
#include "varlake/table/spread/coordinator.h"
#include "varlake/table/spread/worker.h"
#include "varlake/table/writer_turn.h"

namespace varlake::test {
namespace {

using ::testing::HasSubstr;

Messages Each(Lines messages) {
  return [messages = std::move(messages), next = size_t{0}]() mutable {
    return next < messages.size() ? std::optional(messages[next++]) : std::nullopt;
  };
}

/// Workers in this process, which try every task twice.
class Spread : public ::testing::Test {
 protected:
  Result<WriteSummary> Write(const std::vector<Lines>& parts) {
    Lines reports;
    std::vector<Lines> pieces;
    for (const Lines& part : parts) {
      ARROW_ASSIGN_OR_RAISE(const Messages staged, StagePart(table_.path(), table_.Input(part),
                                                             std::ssize(reports), options_));
      reports.push_back(*Unwrap(staged()));
      pieces.emplace_back();
      while (const auto piece = Unwrap(staged())) pieces.back().push_back(*piece);
    }
    const auto run = [&](const Lines& routes, const Lines& tasks) -> Result<Lines> {
      std::map<size_t, Lines> dealt;
      for (size_t part = 0; part < routes.size(); ++part) {
        const DealtPieces next = Deal(routes[part], Each(pieces[part]));
        while (const auto piece = Unwrap(next())) dealt[piece->task].push_back(piece->piece);
      }
      Lines results;
      for (size_t i = 0; i < tasks.size(); ++i) {
        last_attempt_ = [this, task = tasks[i], own = dealt[i]] {
          return RunTask(table_.path(), task, Each(own), options_);
        };
        ARROW_RETURN_NOT_OK(last_attempt_());
        ARROW_ASSIGN_OR_RAISE(results.emplace_back(), last_attempt_());
      }
      task_count_ = tasks.size();
      ARROW_RETURN_NOT_OK(end_of_job_);
      return results;
    };
    return Coordinator({.slots = 4, .reports = Each(reports), .run = run})
        .Write(table_.path(), table_.Input({}), options_);
  }

  static Lines Documents(int first, int end, int ts) {
    Lines documents;
    for (int id = first; id < end; ++id) {
      documents.push_back(fmt::format(R"({{"id": {}, "ts": {}, "p": {}, "text": "{:0200}"}})", id,
                                      ts, (id + ts) % 3 / 2, id * ts));
    }
    return documents;
  }

  TestTable table_;
  WriteOptions options_{.key = "id", .order_by = "ts", .partition_by = "p", .file_bytes = 8192};
  std::function<Result<std::string>()> last_attempt_;
  size_t task_count_ = 0;
  Status end_of_job_;
};

TEST_F(Spread, RepeatedTasksGiveTheRowsAndCountsOfOneProcess) {
  const TestTable alone;
  for (const int ts : {2, 3}) {
    const std::vector<Lines> parts = {
        Documents(0, 100 * ts, ts), {}, Documents(50, 150, 1), Documents(140, 160, ts + 2)};
    Lines all;
    for (const Lines& part : parts) all.insert(all.end(), part.begin(), part.end());
    const WriteSummary expected = alone.Write(all, options_);
    const WriteSummary summary = Unwrap(Write(parts));
    EXPECT_GT(task_count_, 1);
    EXPECT_EQ(table_.Rows(), alone.Rows());
    EXPECT_EQ(std::tie(summary.inserted, summary.updated, summary.stale),
              std::tie(expected.inserted, expected.updated, expected.stale));
    EXPECT_EQ(summary.warnings, expected.warnings);
  }
  const Lines files = table_.DataFiles();
  EXPECT_THAT(last_attempt_().status().message(), HasSubstr("is not pending"));
  EXPECT_EQ(table_.DataFiles(), files);
  EXPECT_FALSE(std::filesystem::exists(AttemptsPath(table_.location())));
}

TEST_F(Spread, AJobThatFailsAfterItsTasksLeavesNothing) {
  Unwrap(Write({Documents(0, 100, 1)}));
  const Lines rows = table_.Rows();
  const Lines files = table_.DataFiles();
  end_of_job_ = Status::Cancelled("lost");
  EXPECT_TRUE(Write({Documents(0, 200, 2)}).status().IsCancelled());
  EXPECT_EQ(table_.Rows(), rows);
  EXPECT_EQ(table_.DataFiles(), files);
  EXPECT_EQ(table_.Open()->timeline.instants().size(), 1);
  EXPECT_FALSE(std::filesystem::exists(AttemptsPath(table_.location())));
}

}  // namespace
}  // namespace varlake::test
