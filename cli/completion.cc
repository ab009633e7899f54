#include "completion.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "console.h"
#include "varlake/hudi/text.h"

namespace varlake::cli {
namespace {

bool IsFlag(const Argument& argument) { return argument.name.starts_with("--"); }
bool TakesValue(const Argument& argument) {
  return !std::holds_alternative<bool*>(argument.target);
}
bool IsRepeatable(const Argument& argument) {
  return std::holds_alternative<std::vector<std::string>*>(argument.target);
}

bool TakesFiles(const Argument& argument) {
  if (!IsFlag(argument)) return argument.value.find('|') == std::string::npos;
  return argument.value.starts_with("FILE") || argument.value.starts_with("INPUT");
}

/// The literal values in its help, with spaces between: `auto off` of `auto|off|DDL`.
std::string WordsOf(const Argument& argument) {
  std::vector<std::string_view> words = hudi::Split(argument.value, '|');
  std::erase_if(words, [](std::string_view word) {
    return word.empty() || word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") !=
                               std::string_view::npos;
  });
  return fmt::to_string(fmt::join(words, " "));
}

/// Its first sentence, without the default.
std::string Brief(const std::string& help) {
  return help.substr(0, std::min(help.find(". "), help.find(" (default:")));
}

std::string Escaped(std::string_view text, std::string_view special) {
  std::string escaped;
  for (const char c : text)
    escaped += special.find(c) != std::string_view::npos ? std::string{'\\', c} : std::string{c};
  return escaped;
}

std::string InZshQuotes(std::string_view text) {
  return fmt::format("'{}'", fmt::join(hudi::Split(text, '\''), R"('\'')"));
}

std::string InFishQuotes(std::string_view text) { return "'" + Escaped(text, "'\\") + "'"; }

std::string Bash(const std::vector<Usage>& commands) {
  std::string names;
  std::string cases;
  for (const Usage& command : commands) {
    names += command.name + " ";
    std::string flags;
    std::string words;
    for (const Argument& argument : command.arguments) {
      if (!IsFlag(argument)) {
        words += WordsOf(argument);
        continue;
      }
      flags += argument.name + " ";
      if (!TakesValue(argument)) continue;
      cases += fmt::format("    '{} {}') {} ;;\n", command.name, argument.name,
                           TakesFiles(argument) ? "files=1" : "words='" + WordsOf(argument) + "'");
    }
    cases += fmt::format("    '{} '*) [[ $word == -* ]] && words='{}' || {} ;;\n", command.name,
                         flags, words.empty() ? "files=1" : "words='" + words + "'");
  }
  return fmt::format(R"(_varlake() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} words='' files=''
  # Bash splits --flag=value into three words.
  [[ $word == = ]] && word=''
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $( ((COMP_CWORD > 1)) && echo "${{COMP_WORDS[1]}} $before") in
    '') words='{}--help --version' ;;
{}  esac
  if [[ -n $files ]]; then
    compopt -o filenames 2>/dev/null
    local IFS=$'\n'
    COMPREPLY=($(compgen -f -- "$word"))
  else
    COMPREPLY=($(compgen -W "$words" -- "$word"))
  fi
}}
complete -F _varlake varlake
)",
                     names, cases);
}

std::string ZshSpec(const Argument& argument) {
  const std::string words = WordsOf(argument);
  const std::string action = TakesFiles(argument) ? "_files"
                             : words.empty()      ? " "
                                                  : "(" + words + ")";
  const std::string repeats = IsRepeatable(argument) ? "*" : "";
  if (!IsFlag(argument)) return fmt::format("{}:{}:{}", repeats, argument.name, action);
  const std::string help = Escaped(Brief(argument.help), "[]:\\");
  if (!TakesValue(argument)) return fmt::format("{}[{}]", argument.name, help);
  return fmt::format("{}{}=[{}]:{}:{}", repeats, argument.name, help, Escaped(argument.value, ":"),
                     action);
}

std::string Zsh(const std::vector<Usage>& commands) {
  std::string names;
  std::string cases;
  for (const Usage& command : commands) {
    names += "\n      " + InZshQuotes(command.name + ":" + command.summary);
    cases += fmt::format("    {}) _arguments", command.name);
    for (const Argument& argument : command.arguments)
      cases += " \\\n      " + InZshQuotes(ZshSpec(argument));
    // What follows a flag that takes several files.
    const auto takes_many = [](const Argument& argument) {
      return IsFlag(argument) && argument.value.ends_with("...");
    };
    cases += std::ranges::any_of(command.arguments, takes_many) ? " '*:file:_files' ;;\n" : " ;;\n";
  }
  return fmt::format(R"(#compdef varlake
_varlake() {{
  if ((CURRENT == 2)); then
    local -a names=({})
    [[ $PREFIX == -* ]] && compadd -- --help --version || _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# Loaded from $fpath, this file is the function's first call.
if [[ $funcstack[1] == _varlake ]]; then _varlake "$@"; else compdef _varlake varlake; fi
)",
                     names, cases);
}

std::string Fish(const std::vector<Usage>& commands) {
  std::string script =
      "complete -c varlake -n __fish_use_subcommand -f -l help\n"
      "complete -c varlake -n __fish_use_subcommand -f -l version\n";
  for (const Usage& command : commands) {
    script += fmt::format("complete -c varlake -n __fish_use_subcommand -f -a {} -d {}\n",
                          command.name, InFishQuotes(command.summary));
    for (const Argument& argument : command.arguments) {
      if (!IsFlag(argument) && TakesFiles(argument)) continue;
      script += fmt::format("complete -c varlake -n 'test (commandline -opc)[2] = {} 2>/dev/null'",
                            command.name);
      if (!IsFlag(argument)) {
        script += fmt::format(" -f -a '{}'\n", WordsOf(argument));
        continue;
      }
      script +=
          fmt::format(" -l {} -d {}", argument.name.substr(2), InFishQuotes(Brief(argument.help)));
      if (TakesValue(argument))
        script += TakesFiles(argument) ? " -r -F" : " -x -a '" + WordsOf(argument) + "'";
      script += '\n';
    }
  }
  return script;
}

class CompletionCommand final : public Command {
 public:
  explicit CompletionCommand(const std::vector<Usage>& commands) : commands_(commands) {}

  Usage usage() override {
    return {"completion",
            "Print the script with which a shell completes commands, flags and their values",
            {"source <(varlake completion bash)", "varlake completion fish | source"},
            {{"SHELL", "bash|zsh|fish", "The shell", &shell_}}};
  }

  Status Run(const CommonOptions& /*common*/) override {
    std::vector<Usage> commands = commands_;
    bool unused = false;
    for (Usage& command : commands) {
      command.arguments.push_back({"--help", "", "Show the flags and an example", &unused});
      command.arguments.push_back({"--version", "", "Print the version", &unused});
    }
    if (shell_ == "bash") return WriteOutput(Bash(commands));
    if (shell_ == "zsh") return WriteOutput(Zsh(commands));
    if (shell_ == "fish") return WriteOutput(Fish(commands));
    return UsageError(Quoted(shell_), " is not one of bash|zsh|fish");
  }

 private:
  const std::vector<Usage>& commands_;
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> MakeCompletionCommand(const std::vector<Usage>& commands) {
  return std::make_unique<CompletionCommand>(commands);
}

}  // namespace varlake::cli
