#pragma once

#include <string>

// The Avro schemas that Java Hudi embeds in timeline files.

namespace varlake::hudi {

std::string CommitMetadataSchema();
std::string ReplaceCommitMetadataSchema();
std::string RequestedReplaceMetadataSchema();

}  // namespace varlake::hudi
