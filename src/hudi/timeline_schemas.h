#pragma once

#include <string>

// The Avro schemas that Java Hudi embeds in timeline files.

namespace varlake::hudi {

std::string CommitMetadataSchema();
std::string ReplaceCommitMetadataSchema();
std::string RequestedReplaceMetadataSchema();
std::string CompactionPlanSchema();
std::string CleanerPlanSchema();
std::string CleanMetadataSchema();

}  // namespace varlake::hudi
