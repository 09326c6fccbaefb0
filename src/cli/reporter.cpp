#include "cli/reporter.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"
#include "cli/streams.h"

namespace fovea::cli {
namespace {

constexpr int kBarCells = 20;
constexpr int kPlainLinesPerStep = 4;
constexpr auto kRedrawInterval = std::chrono::milliseconds(50);
constexpr std::uint64_t kLongDownloadBytes = 16'000'000;

constexpr std::string_view kDim = "\033[2m";
constexpr std::string_view kRed = "\033[1;31m";
constexpr std::string_view kCyan = "\033[36m";
constexpr std::string_view kEraseLine = "\r\033[K";
// A bar that wrapped could not be erased.
constexpr std::string_view kWrapOff = "\033[?7l";
constexpr std::string_view kWrapOn = "\033[?7h";

bool on_terminal() {
  static const bool result = isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb";
  return result;
}

std::string coloured(std::string_view colour, std::string_view text) {
  if (!on_terminal() || !environment_variable("NO_COLOR").empty()) return std::string(text);
  return fmt::format("{}{}\033[0m", colour, text);
}

// File names and servers' replies end up in messages, and may hold anything.
std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::string bytes_done(const DownloadProgress& progress) {
  const auto done = static_cast<double>(progress.done_bytes);
  const auto total = static_cast<double>(progress.total_bytes);
  if (total < 1e6) return fmt::format("{:.1f}/{:.1f} kB", done / 1e3, total / 1e3);
  return fmt::format("{:.1f}/{:.1f} MB", done / 1e6, total / 1e6);
}

double fraction_done(std::uint64_t done, std::uint64_t total) {
  return done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total);
}

}  // namespace

void report_error(std::string_view message) {
  write_diagnostic(fmt::format("fovea: {} {}\n", coloured(kRed, "error:"), one_line(message)));
}

Reporter::Reporter() : holding_(isatty(STDERR_FILENO) == 0) {}

Reporter::~Reporter() {
  erase_bar();
}

void Reporter::note(std::string_view text) {
  const std::string line = coloured(kDim, one_line(text)) + '\n';
  if (holding_) {
    held_ += line;
    return;
  }
  erase_bar();
  write_diagnostic(line);
}

void Reporter::note_once(const std::string& text) {
  if (noted_.insert(text).second) note(text);
}

void Reporter::show_reasoning(std::string_view text) {
  if (!is_line_open_) {
    erase_bar();
    release();
    write_diagnostic(coloured(kDim, "reasoning: "));
    is_line_open_ = true;
  }
  write_diagnostic(coloured(kDim, printable(text)));
}

void Reporter::show(const Progress& progress) {
  if (progress.done > 0) release();
  const bool tiles = progress.stage == Progress::Stage::encoding_tiles;
  advance(tiles ? "encoding tiles" : "reading the prompt", fraction_done(progress.done, progress.total),
          fmt::format("{}/{}", progress.done, progress.total));
}

void Reporter::show(const DownloadProgress& progress, std::string_view action) {
  // Small files come first and may show that the model is unsupported.
  if (progress.total_bytes >= kLongDownloadBytes) release();
  advance(fmt::format("{} {}", action, progress.file),
          fraction_done(progress.done_bytes, progress.total_bytes), bytes_done(progress));
}

void Reporter::release() {
  holding_ = false;
  write_diagnostic(std::exchange(held_, {}));
}

void Reporter::erase_bar() {
  if (std::exchange(bar_visible_, false)) write_diagnostic(kEraseLine);
  if (std::exchange(is_line_open_, false)) write_diagnostic("\n");
}

void Reporter::advance(const std::string& label, double fraction, const std::string& amount) {
  const bool is_new = label != label_ || fraction < fraction_;
  const double before = is_new ? 0 : fraction_;
  label_ = label;
  fraction_ = fraction;

  if (on_terminal()) {
    const bool is_due = std::chrono::steady_clock::now() - drawn_at_ >= kRedrawInterval;
    if (is_new || is_due || fraction == 1) draw_bar(fraction, amount);
  } else if (static_cast<int>(fraction * kPlainLinesPerStep) >
             static_cast<int>(before * kPlainLinesPerStep)) {
    note(fmt::format("{}: {}", label, amount));
  }
}

void Reporter::draw_bar(double fraction, const std::string& amount) {
  const int filled = static_cast<int>(fraction * kBarCells);
  const std::string bar = coloured(kCyan, std::string(filled, '#')) + std::string(kBarCells - filled, '.');
  write_diagnostic(
      fmt::format("{}{}{} [{}] {}{}", kEraseLine, kWrapOff, one_line(label_), bar, amount, kWrapOn));
  bar_visible_ = true;
  drawn_at_ = std::chrono::steady_clock::now();
}

}  // namespace fovea::cli
