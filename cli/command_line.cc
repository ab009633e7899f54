// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "arguments.h"
#include "command.h"
#include "completion.h"
#include "console.h"
#include "inspect_commands.h"
#include "upkeep_commands.h"
#include "varlake/expr/diagnostics.h"

namespace varlake::cli {
namespace {

/// Shows the examples as they are, where CLI11 would reflow a footer.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() {
    column_width(28);
    right_column_width(70);
    enable_footer_formatting(false);
  }
};

CLI::Option* Add(CLI::App& app, const Argument& argument) {
  const auto& [name, value, help, target] = argument;
  if (bool* const* flag = std::get_if<bool*>(&target)) return app.add_flag(name, **flag, help);
  if (auto* const* text = std::get_if<std::string*>(&target)) {
    return app.add_option(name, **text, help);
  }
  if (auto* const* list = std::get_if<std::vector<std::string>*>(&target)) {
    // Unless it says otherwise a flag takes one value each time, and spares positional arguments.
    return app.add_option(name, **list, help)->allow_extra_args(value.ends_with("..."));
  }
  const auto parse = [name, parser = std::get<Argument::Parser>(target)](const std::string& text) {
    const Status status = parser(text);
    if (!status.ok()) throw CLI::ValidationError(name, status.message());
  };
  return app.add_option_function<std::string>(name, parse, help);
}

void AddAll(CLI::App& app, const std::vector<Argument>& arguments) {
  for (const Argument& argument : arguments) {
    CLI::Option* option = Add(app, argument);
    option->required(!argument.name.starts_with('-'));
    option->option_text(argument.value.empty() ? " " : argument.value);
  }
}

std::string Examples(const std::vector<std::string>& examples) {
  std::string text = "EXAMPLES:";
  for (const std::string& example : examples) text += "\n  " + example;
  return text;
}

/// CLI11 only lists the words that it had no use for.
std::string DescribeExtra(const CLI::App& app, const std::string& word, bool in_command) {
  std::vector<std::string> names;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->nonpositional()) names.push_back(option->get_name());
    }
    const std::string flag = word.substr(0, word.find('='));
    return "there is no flag " + Quoted(flag) + "; " + expr::Suggestion(flag, names);
  }
  if (in_command) return "unexpected argument " + Quoted(word);
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  return "there is no command " + Quoted(word) + "; " + expr::Suggestion(word, names);
}

Status AsStatus(const CLI::App& app, const CLI::ParseError& error) {
  const bool in_command = !app.get_subcommands().empty();
  const CLI::App& active = in_command ? *app.get_subcommands()[0] : app;
  const std::vector<std::string> extras = app.remaining(true);
  return UsageError(extras.empty() ? error.what() : DescribeExtra(active, extras[0], in_command),
                    "\nSee 'varlake ", in_command ? active.get_name() + " " : "", "--help'.");
}

}  // namespace

Status RunCommandLine(int argc, const char* const* argv) {
  CLI::App app("JSON in, Hudi table out: keyed, shredded and fast to query.", "varlake");
  app.formatter(std::make_shared<HelpFormatter>());
  app.require_subcommand(1);

  CommonOptions common;
  Command* chosen = nullptr;
  std::vector<std::string> examples;
  std::vector<Usage> usages;
  const std::array commands = {MakeWriteCommand(),
                               MakeDeleteCommand(),
                               MakeScanCommand(),
                               MakeSqlCommand(),
                               MakeChangesCommand(),
                               MakeHistoryCommand(),
                               MakeCompactCommand(),
                               MakeClusterCommand(),
                               MakeCleanCommand(),
                               MakeConvertCommand(),
                               MakePathsCommand(),
                               MakeVerifyCommand(),
                               MakeCompletionCommand(usages)};
  for (const auto& command : commands) {
    Usage& usage = usages.emplace_back(command->usage());
    std::ranges::move(CommonArguments(common), std::back_inserter(usage.arguments));
    CLI::App& subcommand = *app.add_subcommand(usage.name, usage.summary);
    AddAll(subcommand, usage.arguments);
    subcommand.set_version_flag("--version", "varlake " VARLAKE_VERSION, "Print the version");
    subcommand.footer(Examples(usage.examples));
    subcommand.callback([&chosen, &command] { chosen = command.get(); });
    examples.push_back(usage.examples[0]);
  }
  app.set_version_flag("--version", "varlake " VARLAKE_VERSION, "Print the version");
  app.footer(Examples(examples));

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return WriteOutput(app.help());
  } catch (const CLI::CallForVersion& version) {
    return WriteOutput(std::string(version.what()) + "\n");
  } catch (const CLI::ParseError& error) {
    return AsStatus(app, error);
  }
  return chosen->Run(common);
}

}  // namespace varlake::cli
