#include <arrow/scalar.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "varlake/encoding/claims.h"
#include "varlake/encoding/patches.h"
#include "varlake/encoding/rearranging.h"
#include "varlake/encoding/wrappers.h"

namespace varlake::lazy {
namespace {

/// Decoded when a row is first needed, since there may be nearly as many runs as rows.
class Ends {
 public:
  Ends(LazyArrayPtr encoded, uint64_t needed) : encoded_(std::move(encoded)), needed_(needed) {}

  const Result<Ascending>& Get() const {
    std::call_once(once_, [this] { decoded_ = Decode(); });
    return decoded_;
  }

 private:
  Result<Ascending> Decode() const {
    ARROW_ASSIGN_OR_RAISE(Ascending ends, Ascending::Of(*encoded_, "run ends"));
    const uint64_t last = ends.values.empty() ? 0 : ends.values.back();
    if (last < needed_) return Status::Invalid("the runs end at ", last, ", before row ", needed_);
    return ends;
  }

  LazyArrayPtr encoded_;
  uint64_t needed_;
  mutable std::once_flag once_;
  mutable Result<Ascending> decoded_;
};

class RunEndArray final : public Rearranging<RunEndArray> {
 public:
  RunEndArray(std::shared_ptr<const Ends> ends, LazyArrayPtr values, uint64_t offset,
              int64_t length)
      : Rearranging(Encoding::kRunEnd, values->type(), length),
        ends_(std::move(ends)),
        values_(std::move(values)),
        offset_(offset) {}

  template <typename Item>
  Status Read(int64_t offset, std::span<Item> out, arrow::ArrayVector& owners) const {
    ARROW_ASSIGN_OR_RAISE(const Runs runs, RunsIn(offset, std::ssize(out)));
    std::vector<Item> values(runs.count());
    ARROW_RETURN_NOT_OK(ReadFrom(*values_, runs.first, std::span(values), owners));
    for (int64_t i = 0; i < runs.count(); ++i) {
      std::fill(out.begin() + runs.Start(i), out.begin() + runs.Start(i + 1), values[i]);
    }
    return Status::OK();
  }

 private:
  /// The runs that cover a range of rows, which count from its start.
  struct Runs {
    int64_t count() const { return inner_ends.size() + 1; }
    int64_t Start(int64_t i) const {
      return i == 0 ? 0 : i == count() ? length : inner_ends[i - 1];
    }

    int64_t first;
    Places inner_ends;
    int64_t length;
  };

  /// The runs that some ascending rows lie in, and where in that list each run's rows end.
  struct Picked {
    std::vector<int64_t> runs;
    std::vector<uint64_t> ends;
  };

  Result<Runs> RunsIn(int64_t offset, int64_t length) const {
    ARROW_ASSIGN_OR_RAISE(const Ascending ends, ends_->Get());
    const uint64_t origin = offset_ + offset;
    const int64_t first = ends.Rank(origin + 1);
    const int64_t last = ends.Rank(origin + length);
    return Runs{first, {ends.values.subspan(first, last - first), origin}, length};
  }

  Result<Picked> Pick(Rows rows) const {
    ARROW_ASSIGN_OR_RAISE(const Ascending ends, ends_->Get());
    Picked picked;
    auto run = ends.values.begin();
    for (size_t next = 0; next < rows.size(); ++run) {
      if (*run <= offset_ + rows[next]) {
        run = std::upper_bound(run, ends.values.end(), offset_ + rows[next]);
      }
      while (next < rows.size() && offset_ + rows[next] < *run) ++next;
      picked.runs.push_back(run - ends.values.begin());
      picked.ends.push_back(next);
    }
    return picked;
  }

  Result<ArrayPtr> DoFlatten(int64_t offset, int64_t length) const override {
    ARROW_ASSIGN_OR_RAISE(const Runs runs, RunsIn(offset, length));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Flatten(runs.first, runs.count()));
    return Repeat(*values, runs.inner_ends, length);
  }

  Result<ArrayPtr> DoTake(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(const Picked picked, Pick(rows));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, values_->Take(picked.runs));
    return Repeat(*values, {picked.ends}, std::ssize(rows));
  }

  Made DoFilter(Rows rows) const override {
    ARROW_ASSIGN_OR_RAISE(Picked picked, Pick(rows));
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, FilterRows(*values_, picked.runs));
    LazyArrayPtr ends = Plain(MakeFlat(arrow::uint64(), values->length(), nullptr,
                                       arrow::Buffer::FromVector(std::move(picked.ends))));
    return RunEnd(std::move(ends), std::move(values), 0, std::ssize(rows));
  }

  Made DoMap(const TypePtr& type, const RowFunction& function) const override {
    ARROW_ASSIGN_OR_RAISE(LazyArrayPtr values, values_->Map(type, function));
    return std::make_shared<RunEndArray>(ends_, std::move(values), offset_, length());
  }

  /// Calls `visit(start, end)` for each run that is true.
  template <typename Visit>
  Status VisitTrueRuns(int64_t offset, int64_t length, Visit visit) const {
    ARROW_ASSIGN_OR_RAISE(const Runs runs, RunsIn(offset, length));
    ARROW_ASSIGN_OR_RAISE(const auto true_runs, values_->TrueRows(runs.first, runs.count()));
    for (const int64_t run : true_runs) {
      visit(offset + runs.Start(run - runs.first), offset + runs.Start(run - runs.first + 1));
    }
    return Status::OK();
  }

  Result<int64_t> DoCountTrue(int64_t offset, int64_t length) const override {
    int64_t count = 0;
    ARROW_RETURN_NOT_OK(
        VisitTrueRuns(offset, length, [&](int64_t start, int64_t end) { count += end - start; }));
    return count;
  }

  Result<std::vector<int64_t>> DoTrueRows(int64_t offset, int64_t length) const override {
    std::vector<int64_t> rows;
    ARROW_RETURN_NOT_OK(VisitTrueRuns(offset, length, [&](int64_t start, int64_t end) {
      rows.resize(rows.size() + (end - start));
      std::iota(rows.end() - (end - start), rows.end(), start);
    }));
    return rows;
  }

  std::shared_ptr<const Ends> ends_;
  LazyArrayPtr values_;
  uint64_t offset_;
};

}  // namespace

Made RunEnd(LazyArrayPtr ends, LazyArrayPtr values, uint64_t offset, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckWindow(offset, length));
  ARROW_RETURN_NOT_OK(CheckIntegers(ends, "run ends"));
  ARROW_RETURN_NOT_OK(CheckLength(values, ends->length(), "run values"));
  return std::make_shared<RunEndArray>(std::make_shared<Ends>(std::move(ends), offset + length),
                                       std::move(values), offset, length);
}

Made RunEndBool(LazyArrayPtr ends, bool first, uint64_t offset, int64_t length) {
  ARROW_RETURN_NOT_OK(CheckPresent(ends, "run ends"));
  ARROW_ASSIGN_OR_RAISE(LazyArrayPtr counting,
                        Sequence(arrow::uint64(), arrow::MakeScalar(int64_t{first ? 1 : 0}),
                                 arrow::MakeScalar(1), ends->length()));
  const auto is_odd = [](const ArrayPtr& numbers) -> Result<ArrayPtr> {
    const auto* values = numbers->data()->GetValues<uint64_t>(1);
    ARROW_ASSIGN_OR_RAISE(
        BufferPtr bits, MakeBits(numbers->length(), [=](int64_t i) { return values[i] % 2 != 0; }));
    return MakeFlat(arrow::boolean(), numbers->length(), nullptr, std::move(bits));
  };
  return RunEnd(std::move(ends),
                Transformed(Encoding::kSequence, arrow::boolean(), std::move(counting), is_odd),
                offset, length);
}

}  // namespace varlake::lazy
