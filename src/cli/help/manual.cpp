#include "cli/help/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/strings.h"
#include "fovea/system.h"

namespace fovea::cli {
namespace {

constexpr std::string_view kManualOpening = R"(.SH NAME
fovea \- run vision-language models on your own machine
.SH SYNOPSIS
)";

constexpr std::string_view kManualDescription = R"(.SH DESCRIPTION
fovea answers questions about pictures and videos, turns documents into text, and serves the OpenAI,
Anthropic, Ollama and llama-server APIs.
A MODEL is a Hugging Face folder, a GGUF file, or a Hub name, which is downloaded on first use.
Flags keep llama.cpp's spelling where it has one.
)";

constexpr std::string_view kManualClosing = R"(.SH ENVIRONMENT
.TP
.BR HF_HOME ", " HF_HUB_CACHE
Where models are kept; by default under ~/.cache/huggingface, which Python tools share.
.TP
.BR HF_TOKEN ", " HF_ENDPOINT
An access token for gated and private models, and a mirror of the Hub.
.TP
.B LLAMA_ARG_*
The flags of
.BR serve :
LLAMA_ARG_CTX_SIZE is \-\-ctx\-size.
fovea.service reads them from /etc/default/fovea.
.SH EXIT STATUS
0 when done, 1 on failure, 2 on wrong usage and 130 when interrupted.
.SH EXAMPLES
.nf
fovea run "What is this?" photo.jpg
fovea ocr scans/ \-o text/
fovea serve \-m HuggingFaceTB/SmolVLM\-256M\-Instruct
.fi
.SH SEE ALSO
The guides in share/doc/fovea, under the installation's prefix.
)";

std::string roff(std::string_view text) {
  std::string escaped = "\\&";  // so that a line which starts with a dot is no request
  for (const char c : text) escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return escaped;
}

std::string manual_entry(const FlagOutline& flag) {
  const std::string names = fmt::format("{}", fmt::join(flag.names, ", "));
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(names), names.empty() ? "" : " ",
                     roff(flag.value), roff(flag.help));
}

std::string synopsis(const Outline& command) {
  std::string line = fmt::format("\\fBfovea {}\\fR", command.name);
  for (const FlagOutline& flag : command.flags) {
    if (flag.is_required) line += fmt::format(" \\fB{}\\fR \\fI{}\\fR", roff(flag.names.front()), flag.value);
  }
  for (const FlagOutline& argument : command.positionals) line += fmt::format(" \\fI{}\\fR", argument.value);
  return line + " [\\fIflags\\fR]\n.br\n";
}

std::string command_section(const Outline& command, const Outline& program) {
  std::string section = fmt::format(".SH \"fovea {}\"\n{}.\n", command.name, roff(command.help));
  for (const FlagOutline& argument : command.positionals) section += manual_entry(argument);
  std::string_view group = program.flags.front().group;
  for (const FlagOutline& flag : command.flags) {
    const auto is_same = [&flag](const FlagOutline& other) { return other.names == flag.names; };
    if (std::ranges::any_of(program.flags, is_same)) continue;
    if (std::exchange(group, flag.group) != flag.group) section += fmt::format(".SS {}\n", flag.group);
    section += manual_entry(flag);
  }
  section += ".PP\n.nf\n";
  for (const std::string_view line : split_at(command.footer, "\n")) section += roff(line) + '\n';
  return section + ".fi\n";
}

}  // namespace

std::string manual_page(const Outline& program) {
  std::string page = fmt::format(".TH FOVEA 1 \"\" \"fovea {}\"\n{}", version(), kManualOpening);
  for (const Outline& command : program.commands) page += synopsis(command);
  page.append(kManualDescription).append(".SH OPTIONS\n");
  for (const FlagOutline& flag : program.flags) page += manual_entry(flag);
  for (const Outline& command : program.commands) page += command_section(command, program);
  return page.append(kManualClosing);
}

}  // namespace fovea::cli
