#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "output.h"
#include "varlake/table.h"
#include "varlake/util/error.h"

namespace varlake::cli {

/// A flag, or a required positional argument if its name has no dashes.
struct Argument {
  using Parser = std::function<Status(const std::string&)>;

  std::string name;
  /// How the help shows its value.
  std::string value;
  std::string help;
  /// A bool takes no value, and a vector may be given more than once.
  std::variant<std::string*, std::vector<std::string>*, bool*, Parser> target;
};

struct Usage {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;
  std::vector<Argument> arguments;
};

/// The flags that every command takes.
struct CommonOptions {
  std::optional<OutputFormat> output;
  Resources resources;
};

class Command {
 public:
  virtual ~Command() = default;

  /// Its arguments point into this object, where Run() then finds them.
  virtual Usage usage() = 0;
  virtual Status Run(const CommonOptions& common) = 0;
};

std::unique_ptr<Command> MakeWriteCommand();
std::unique_ptr<Command> MakeDeleteCommand();
std::unique_ptr<Command> MakeScanCommand();
std::unique_ptr<Command> MakeSqlCommand();
std::unique_ptr<Command> MakeChangesCommand();
std::unique_ptr<Command> MakeHistoryCommand();
std::unique_ptr<Command> MakeConvertCommand();

/// Runs the command that the arguments name, or prints the help or the version.
Status RunCommandLine(int argc, const char* const* argv);

}  // namespace varlake::cli
