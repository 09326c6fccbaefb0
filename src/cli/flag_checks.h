#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/options.h"

// Every function here throws UsageError.

namespace fovea::cli {

/// A decimal number from `low` to `high`. `flag` names it in the message.
std::int64_t parse_number(std::string_view flag, const std::string& text, std::int64_t low,
                          std::int64_t high);
double parse_number(std::string_view flag, const std::string& text, double low, double high);

/// Numbers between commas or slashes.
std::vector<float> parse_proportions(std::string_view flag, const std::string& text);

/// WIDTHxHEIGHT.
Size parse_size(std::string_view flag, const std::string& text);

/// URL or NAME=URL.
PeerAddress parse_peer(std::string_view flag, const std::string& text);

documents::PageRanges parse_pages(std::string_view flag, const std::string& text);

/// [NAME=]SOURCE, followed by :SCALE if it `has_scale`.
Adapter parse_adapter(std::string_view flag, const std::string& text, bool has_scale);

/// The items of comma lists, none of them empty.
std::vector<std::string> parse_words(std::string_view flag, const std::vector<std::string>& lists);

/// The rules that involve a flag's text or several flags.
void check_flags(const RunCommand& run);
void check_flags(const ChatCommand& chat);
void check_flags(const OcrCommand& ocr);
void check_flags(const BatchCommand& batch);
void check_flags(const InspectCommand& inspect);
inline void check_flags(const ListCommand& /*list*/) {}
void check_flags(const PullCommand& pull);
void check_flags(const ConvertCommand& convert);
void check_flags(const BenchCommand& bench);
void check_flags(const ServeCommand& serve);

}  // namespace fovea::cli
