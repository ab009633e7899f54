#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <memory>
#include <string_view>

namespace varlake::hudi {

inline constexpr std::string_view kCommitTimeColumn = "_hoodie_commit_time";
inline constexpr std::string_view kSequenceNumberColumn = "_hoodie_commit_seqno";
inline constexpr std::string_view kRecordKeyColumn = "_hoodie_record_key";
inline constexpr std::string_view kPartitionPathColumn = "_hoodie_partition_path";
inline constexpr std::string_view kFileNameColumn = "_hoodie_file_name";

/// The nullable strings that come first in every base file and data block.
inline constexpr std::array kMetaColumns = {kCommitTimeColumn, kSequenceNumberColumn,
                                            kRecordKeyColumn, kPartitionPathColumn,
                                            kFileNameColumn};

bool IsMetaColumn(std::string_view name);
std::shared_ptr<arrow::Schema> WithMetaColumns(const arrow::Schema& schema);
std::shared_ptr<arrow::Schema> WithoutMetaColumns(const arrow::Schema& schema);

}  // namespace varlake::hudi
