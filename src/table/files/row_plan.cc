#include "varlake/table/files/row_plan.h"

#include <arrow/util/bit_util.h>

#include <algorithm>
#include <utility>

namespace varlake {
namespace {

using arrow::bit_util::CeilDiv;

/// Smaller row groups compress worse, and are not worth a thread.
constexpr int64_t kSmallestSharedBytes = int64_t{8} << 20;

/// How well a row group can start at a row, as the halves of its size by which the one before may
/// fall short.
enum class Cut : int8_t { kAvoided = -2, kAnywhere = 0, kPreferred = 1 };

struct Dealer {
  /// Gives rows of `bytes` each their row groups.
  void Deal(std::span<int32_t> rows, int64_t bytes, Cut first, Cut others) {
    for (Cut cut = first; !rows.empty(); cut = others) {
      for (; bytes_left <= Slack(cut) && row_group < last_row_group; bytes_left += share) {
        ++row_group;
      }
      int64_t count = std::ssize(rows);
      if (row_group < last_row_group && bytes_left - (count - 1) * bytes <= Slack(others)) {
        count = std::max<int64_t>(1, CeilDiv(bytes_left - Slack(others), bytes));
      }
      std::ranges::fill(rows.first(count), row_group);
      bytes_left -= count * bytes;
      rows = rows.subspan(count);
    }
  }

  int64_t Slack(Cut cut) const { return static_cast<int64_t>(cut) * (share / 2); }

  int64_t total_bytes = 0;
  int64_t share = 0;
  int64_t bytes_left = 0;
  int32_t row_group = 0;
  int32_t last_row_group = 0;
};

void AddFiles(RowPlan& plan, size_t destination, int64_t row_groups, int64_t files) {
  for (int64_t file = 0; file < files; ++file) {
    const auto first = static_cast<int32_t>(plan.file_of_row_group.size());
    const int64_t count = row_groups * (file + 1) / files - row_groups * file / files;
    plan.file_of_row_group.insert(plan.file_of_row_group.end(), count, plan.files.size());
    plan.files.push_back({destination, {first, static_cast<int32_t>(first + count)}});
  }
}

void ExtendLastFile(RowPlan& plan) {
  plan.file_of_row_group.push_back(plan.files.size() - 1);
  ++plan.files.back().row_groups.end;
}

}  // namespace

RowPlan PlanRows(std::span<const RowChunk> chunks, std::span<const DestinationLimits> destinations,
                 int64_t row_group_bytes, int threads, std::vector<int32_t>& destination_of_row) {
  std::vector<Dealer> dealers(destinations.size());
  int64_t total_bytes = 0;
  const std::span all_rows(destination_of_row);
  VisitStretches(chunks, all_rows, [&](const RowChunk& chunk, std::span<int32_t> rows) {
    dealers[rows[0]].total_bytes += std::ssize(rows) * chunk.row_bytes();
    total_bytes += std::ssize(rows) * chunk.row_bytes();
  });
  // So many rounds in which every thread writes a row group.
  const int64_t rounds = std::max<int64_t>(1, CeilDiv(total_bytes, row_group_bytes * threads));
  const int64_t share = std::max(CeilDiv(total_bytes, rounds * threads),
                                 std::min(kSmallestSharedBytes, row_group_bytes));

  RowPlan plan;
  int64_t room_in_task = 0;
  for (size_t destination = 0; destination < destinations.size(); ++destination) {
    Dealer& dealer = dealers[destination];
    const DestinationLimits limits = destinations[destination];
    if (dealer.total_bytes == 0 && !limits.even_if_empty) continue;
    const int64_t most =
        limits.row_group_bytes != 0 ? std::min(share, limits.row_group_bytes) : share;
    const int64_t bytes = std::max<int64_t>(1, dealer.total_bytes);
    const int64_t files = limits.file_bytes != 0 ? CeilDiv(bytes, limits.file_bytes) : 1;
    // Files come out equally large only if they have equally many row groups.
    const int64_t row_groups =
        limits.shared_file ? 1 : CeilDiv(CeilDiv(bytes, most), files) * files;
    dealer.bytes_left = dealer.share = CeilDiv(dealer.total_bytes, row_groups);
    dealer.row_group = static_cast<int32_t>(plan.file_of_row_group.size());
    dealer.last_row_group = static_cast<int32_t>(dealer.row_group + row_groups - 1);
    if (limits.shared_file && !plan.files.empty() &&
        destinations[plan.files.back().destination].shared_file == limits.shared_file) {
      ExtendLastFile(plan);
    } else {
      AddFiles(plan, destination, row_groups, files);
    }
    plan.destination_of_row_group.resize(plan.file_of_row_group.size(), destination);

    for (int32_t row_group = dealer.row_group; row_group < std::ssize(plan.file_of_row_group);
         ++row_group) {
      // A shared task holds its rows in memory, twice for a moment. A file also has a fixed cost.
      const int64_t weight =
          row_groups > 1 || limits.shared_file ? share : std::max(dealer.share * 2, share / 64);
      if (weight > room_in_task || plan.tasks.empty()) {
        plan.tasks.push_back({row_group, row_group});
        room_in_task = share;
      }
      room_in_task -= std::max<int64_t>(weight, 1);
      ++plan.tasks.back().end;
      plan.task_of_row_group.push_back(static_cast<int32_t>(plan.tasks.size() - 1));
    }
  }

  const Piece* head = nullptr;
  VisitStretches(chunks, all_rows, [&](const RowChunk& chunk, std::span<int32_t> rows) {
    const Cut inside = chunk.head != nullptr ? Cut::kAvoided : Cut::kAnywhere;
    const bool begins = std::exchange(head, chunk.head.get()) != chunk.head.get();
    dealers[rows[0]].Deal(rows, chunk.row_bytes(), begins ? Cut::kPreferred : inside, inside);
  });
  return plan;
}

}  // namespace varlake
