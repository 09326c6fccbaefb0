#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// What libFuzzer and the replaying test share.

namespace fovea::fuzz {

using Strings = std::vector<std::string>;

struct Target {
  std::string_view name;

  /// Returns if the input was accepted, and throws an Error if it was refused. Anything else is a finding.
  void (*run)(std::string_view input);

  /// Inputs that it accepts.
  Strings (*seeds)();

  /// For mutations, with spaces between them, besides the words of the seeds.
  std::string_view words;
};

extern const Target kAdapter, kAnswer, kCalls, kGguf, kGrammar, kImage, kJinja, kJournal, kJson, kMarkup,
    kMedia, kPaths, kRenderer, kRequest, kSafetensors, kTokenizer, kVideo;

struct Campaign {
  const Target* target;
  int mutations;  ///< for the replaying test: as many as take about a second
};

inline constexpr Campaign kCampaigns[] = {
    {&kAdapter, 100},   {&kAnswer, 1000}, {&kCalls, 500},     {&kGguf, 60},     {&kGrammar, 500},
    {&kImage, 1000},    {&kJinja, 3000},  {&kJournal, 1000},  {&kJson, 300},    {&kMarkup, 1000},
    {&kMedia, 3000},    {&kPaths, 100},   {&kRenderer, 1000}, {&kRequest, 300}, {&kSafetensors, 1000},
    {&kTokenizer, 200}, {&kVideo, 500}};

/// Whether the target accepts the input. Throws on a finding, such as a refusal that is not one line.
bool is_accepted(const Target& target, std::string_view input);

/// Reports a finding unless `holds`.
void require(bool holds, std::string_view promise);

void require_valid_utf8(std::string_view text, std::string_view what);

/// An input of two parts has a zero byte between them.
struct Halves {
  explicit Halves(std::string_view input);

  std::string_view first;
  std::string_view second;
};

std::string joined_halves(std::string_view first, std::string_view second);

std::string test_data(std::string_view relative);
std::filesystem::path tiny_models();

/// Writes a file into a folder that lasts as long as the process.
std::filesystem::path scratch_file(std::string_view name, std::string_view contents);

}  // namespace fovea::fuzz
