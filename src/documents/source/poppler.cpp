#include "documents/source/poppler.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "documents/source/crop_box.h"
#include "fovea/io.h"

namespace fovea::documents {
namespace {

/// The child's standard input. Poppler reads it with pread, so children that share it do not disturb each
/// other.
constexpr const char* kPdfInChild = "/dev/fd/0";
constexpr std::size_t kMostPopplerText = std::size_t{16} << 20;
constexpr std::size_t kLongestPopplerPassword = 32;
constexpr int kMostPdfPages = 100'000;

bool mentions_any(std::string_view messages, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases,
                             [&](std::string_view part) { return messages.find(part) != messages.npos; });
}

/// The first message that is more than a warning, or nothing. Messages may quote the file.
std::string first_complaint(const std::string& messages) {
  constexpr std::size_t kLongest = 120;
  std::istringstream lines(messages);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("Syntax Warning") || line.starts_with("Fontconfig")) continue;
    if (const std::size_t colon = line.find(": "); colon != line.npos) line.erase(0, colon + 2);
    std::erase_if(line, [](char letter) { return letter < ' ' || letter > '~'; });
    if (!line.empty()) return line.substr(0, kLongest);
  }
  return {};
}

[[noreturn]] void fail_as_damaged_pdf(const std::string& messages) {
  const std::string complaint = first_complaint(messages);
  throw Error(complaint.empty() ? "the PDF is damaged" : fmt::format("the PDF is damaged ({})", complaint));
}

[[noreturn]] void fail_as_locked_pdf(const std::string& password) {
  if (password.empty()) throw Error("the PDF is locked and needs a password");
  if (password.size() <= kLongestPopplerPassword) throw Error("the PDF is locked and the password is wrong");
  fail(
      "the PDF is locked, and the password is wrong or longer than the {} bytes that "
      "poppler-utils accepts",
      kLongestPopplerPassword);
}

/// Has no pixels unless `file` is a whole PPM.
RgbImage parse_ppm(const std::string& file) {
  Size size;
  int header = 0;
  if (std::sscanf(file.substr(0, 32).c_str(), "P6 %6d %6d 255%n", &size.width, &size.height, &header) != 2 ||
      header == 0 || size.width < 1 || size.height < 1 ||
      std::ssize(file) != header + 1 + 3LL * size.width * size.height) {
    return {};
  }
  return {size, {file.begin() + header + 1, file.end()}};
}

/// But for rounding, and for its rim, where a page's edge may fall between two pixels.
bool is_one_colour(const RgbImage& image) {
  const std::size_t row = std::size_t{3} * image.size.width;
  for (int y = 1; y < image.size.height - 1; ++y) {
    for (std::size_t i = 3; i + 3 < row; ++i) {
      if (std::abs(image.pixels[y * row + i] - image.pixels[row + 3 + i % 3]) > 2) return false;
    }
  }
  return true;
}

/// Leaves out bytes that are not UTF-8, and control characters other than line breaks and tabs.
std::string legible_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    if (length > 0 && (code == '\n' || code == '\t' || utf8proc_category(code) != UTF8PROC_CATEGORY_CC)) {
      text += bytes.substr(0, length);
    }
    bytes.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return text;
}

}  // namespace

int Poppler::count_pages(const std::stop_token& stop) const {
  const ChildResult result = run("pdfinfo", {kPdfInChild}, kMostPopplerText, stop);
  // The last such line, since the title comes first and may hold anything.
  constexpr std::string_view kLabel = "\nPages:";
  const std::size_t label = result.output.rfind(kLabel);
  const long long pages = label == std::string::npos ? 0 : std::atoll(&result.output[label + kLabel.size()]);
  if (pages < 1) fail_as_damaged_pdf(result.messages);
  // pdfinfo only repeats what the file says.
  if (pages > kMostPdfPages || std::cmp_greater(pages, file_.size()))
    fail("the PDF is damaged (it claims to have {} pages)", pages);
  return static_cast<int>(pages);
}

RgbImage Poppler::render(int number, int side, const std::stop_token& stop) const {
  const std::string page = fmt::to_string(number);
  const std::size_t roomy_side = static_cast<std::size_t>(side) + 8;
  const ChildResult result =
      run("pdftoppm", {"-f", page, "-l", page, "-cropbox", "-scale-to", fmt::to_string(side), kPdfInChild},
          3 * roomy_side * roomy_side, stop);
  RgbImage image = parse_ppm(result.output);
  // pdftoppm leaves out what it cannot read, and still reports success.
  if (std::max(image.size.width, image.size.height) < side ||
      (!first_complaint(result.messages).empty() && is_one_colour(image))) {
    fail_as_damaged_pdf(result.messages);
  }
  return fit_within(std::move(image), side);
}

std::string Poppler::text(int number, const std::stop_token& stop) const {
  const std::string page = fmt::to_string(number);
  std::vector<std::string> arguments = crop_arguments(
      run("pdfinfo", {"-f", page, "-l", page, "-box", kPdfInChild}, kMostPopplerText, stop).output);
  arguments.insert(arguments.end(),
                   {"-f", page, "-l", page, "-raw", "-nopgbrk", "-enc", "UTF-8", kPdfInChild, "-"});
  return legible_text(run("pdftotext", arguments, kMostPopplerText, stop).output);
}

ChildResult Poppler::run(const std::string& program, const std::vector<std::string>& arguments,
                         std::size_t output_limit, const std::stop_token& stop) const {
  std::vector<std::string> command = {program};
  // The programs have no other way to take a password.
  if (!options_.password.empty())
    command.insert(command.end(), {"-opw", options_.password, "-upw", options_.password});
  command.insert(command.end(), arguments.begin(), arguments.end());
  ChildResult result =
      run_child(command, file_, {options_.time_limit, options_.memory_limit, output_limit}, stop);
  require_success(program, result);
  return result;
}

void Poppler::require_success(const std::string& program, const ChildResult& result) const {
  // Even with success, since an image that does not fit is left out.
  if (mentions_any(result.messages, {"Out of memory", "bad_alloc", "Insufficient memory",
                                     "failed to map segment", "annot allocate memory"})) {
    fail("the PDF renderer ran out of memory (its limit is {} MiB)", options_.memory_limit >> 20);
  }
  switch (result.end) {
    case ChildResult::End::out_of_time:
      fail("the PDF renderer ran out of time (its limit is {} s)", options_.time_limit.count());
    case ChildResult::End::too_much_output:
      throw Error("the PDF renderer wrote more than a page can hold");
    case ChildResult::End::signalled:
      fail("the PDF renderer crashed (signal {})", result.code);
    case ChildResult::End::exited:
      break;
  }
  if (result.code == 0) return;
  if (result.code == ChildResult::kNotFound) {
    fail("cannot run {}; install poppler-utils to read PDFs", program);
  }
  if (mentions_any(result.messages, {"Incorrect password"})) fail_as_locked_pdf(options_.password);
  if (mentions_any(result.messages, {"security handler"})) {
    throw Error("the PDF is locked in a way that no password opens, such as by a certificate");
  }
  fail_as_damaged_pdf(result.messages);
}

}  // namespace fovea::documents
