#include "documents/tesseract/tesseract.h"

#include <dlfcn.h>
#include <tesseract/baseapi.h>
#include <tesseract/ocrclass.h>
#include <tesseract/resultiterator.h>

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/error.h"
#include "base/gate.h"
#include "base/machine.h"
#include "base/strings.h"
#include "base/utf8.h"
#include "documents/markup/text.h"

namespace fovea::documents {
namespace {

using tesseract::TessBaseAPI;

constexpr int kUsualDpi = 300;

std::unique_ptr<TessBaseAPI> quiet_api() {
  auto api = std::make_unique<TessBaseAPI>();
  [[maybe_unused]] static const bool kSilenced = api->SetVariable("debug_file", "/dev/null");
  return api;
}

/// Sets how deeply this thread's OpenMP loops may run in parallel, and returns the old depth. The functions
/// are looked up, since only Tesseract's build knows which OpenMP library it has, if any.
int exchange_parallel_depth(int depth) {
  static const auto get = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "omp_get_max_active_levels"));
  static const auto set = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_max_active_levels"));
  if (get == nullptr || set == nullptr) return 0;
  const int old = get();
  set(depth);
  return old;
}

/// Held while Tesseract computes. Its OpenMP loops name their own thread count and spin, so they are turned
/// off. More pages at once than cores would only take more memory.
class OneCore {
 public:
  explicit OneCore(const std::stop_token& stop) : permit_(cores(), stop) {}
  ~OneCore() { exchange_parallel_depth(depth_); }

 private:
  static Gate& cores() {
    static Gate gate(usable_cores());
    return gate;
  }

  Gate::Permit permit_;
  int depth_ = exchange_parallel_depth(0);
};

std::time_t thread_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec;
}

/// False if it failed or gave up.
bool recognise(TessBaseAPI& api, const std::stop_token& stop) {
  constexpr std::time_t kMostSeconds = 60;
  auto gives_up = [&stop, end = thread_seconds() + kMostSeconds] {
    return stop.stop_requested() || thread_seconds() > end;
  };
  tesseract::ETEXT_DESC monitor;
  monitor.cancel = [](void* test, int /*words*/) { return (*static_cast<decltype(gives_up)*>(test))(); };
  monitor.cancel_this = &gives_up;
  return api.Recognize(&monitor) == 0;
}

std::string text_at(const tesseract::ResultIterator& at, tesseract::PageIteratorLevel level) {
  const std::unique_ptr<char[]> text(at.GetUTF8Text(level));
  return text ? markup::printable(trimmed(text.get())) : "";
}

Rect place_at(const tesseract::ResultIterator& at, tesseract::PageIteratorLevel level) {
  int left = 0, top = 0, right = 0, bottom = 0;
  at.BoundingBox(level, &left, &top, &right, &bottom);
  return {left, top, right - left, bottom - top};
}

std::vector<TesseractLine> recognised_lines(TessBaseAPI& api) {
  using enum tesseract::PageIteratorLevel;
  std::vector<TesseractLine> lines;
  std::string rest;  // of the line's text, which alone shows the spaces of Chinese and Korean
  const std::unique_ptr<tesseract::ResultIterator> at(api.GetIterator());
  for (bool has_more = at != nullptr; has_more; has_more = at->Next(RIL_WORD)) {
    if (at->Empty(RIL_WORD)) continue;
    if (lines.empty() || at->IsAtBeginningOf(RIL_TEXTLINE)) {
      lines.push_back({{}, place_at(*at, RIL_TEXTLINE), at->IsAtBeginningOf(RIL_PARA)});
      rest = ' ' + text_at(*at, RIL_TEXTLINE);
    }
    std::string text = text_at(*at, RIL_WORD);
    if (text.empty()) continue;
    const std::size_t start = rest.find(text);
    if (start != std::string::npos) rest.erase(0, start + text.size());
    lines.back().words.push_back(
        {std::move(text), place_at(*at, RIL_WORD), at->Confidence(RIL_WORD) / 100, start != 0});
  }
  std::erase_if(lines, [](const TesseractLine& line) { return line.words.empty(); });
  return lines;
}

}  // namespace

void require_languages(const std::string& languages) {
  constexpr std::size_t kMostLanguages = 8;
  const std::vector<std::string_view> names = split_at(languages, "+");
  if (names.size() > kMostLanguages) fail("a page can be read in at most {} languages", kMostLanguages);
  // It learns where its data is even from a start that fails, and that loads nothing.
  const std::unique_ptr<TessBaseAPI> api = quiet_api();
  api->Init(nullptr, "-");
  std::vector<std::string> installed;
  api->GetAvailableLanguagesAsVector(&installed);
  for (const std::string_view name : names) {
    const auto is_in_name = [](char c) { return markup::is_alphanumeric(c) || markup::is_among(c, "_-/"); };
    if (name.empty() || name == "osd" || !std::ranges::all_of(name, is_in_name))
      fail("{} is not the name of a language, such as eng or chi_sim", excerpt(name));
    if (std::ranges::count(installed, name) == 0) {
      fail("Tesseract has no data for the language {}; on Debian, install {}", name,
           package_of_language(std::string(name)));
    }
  }
}

Tesseract::Tesseract(std::string languages, std::stop_token stop)
    : languages_(std::move(languages)), stop_(std::move(stop)) {}

Tesseract::~Tesseract() = default;

TessBaseAPI& Tesseract::api() const {
  if (api_) return *api_;
  const OneCore core(stop_);
  std::unique_ptr<TessBaseAPI> loaded = quiet_api();
  const std::vector<std::string> names = {"preserve_interword_spaces"}, values = {"1"};
  if (loaded->Init(nullptr, languages_.c_str(), tesseract::OEM_LSTM_ONLY, nullptr, 0, &names, &values,
                   false) != 0)
    fail("Tesseract could not load its data for {}", excerpt(languages_));
  api_ = std::move(loaded);
  return *api_;
}

std::vector<TesseractLine> Tesseract::read(const Bitmap& grey, Layout layout) {
  TessBaseAPI& reader = api();  // first, since loading takes a core too
  const OneCore core(stop_);
  reader.SetPageSegMode(layout == Layout::page ? tesseract::PSM_AUTO : tesseract::PSM_SINGLE_LINE);
  reader.SetImage(grey);
  reader.SetSourceResolution(kUsualDpi);
  std::vector<TesseractLine> lines;
  if (recognise(reader, stop_)) lines = recognised_lines(reader);
  reader.Clear();
  throw_if_stopped(stop_);
  return lines;
}

bool Tesseract::knows(const std::string& word) const {
  return api().IsValidWord(word.c_str()) != 0;
}

ScriptGuess guess_script(const Bitmap& grey, const std::stop_token& stop) {
  constexpr float kSureOfTurn = 2, kSureOfScript = 1, kPlainlyPrint = 5;
  const OneCore core(stop);
  const std::unique_ptr<TessBaseAPI> api = quiet_api();
  if (api->Init(nullptr, "osd", tesseract::OEM_TESSERACT_ONLY) != 0) return {};
  api->SetImage(grey);
  api->SetSourceResolution(kUsualDpi);
  int lies_at = 0;
  float turn_lead = 0, script_lead = 0;
  const char* script = nullptr;
  if (!api->DetectOrientationScript(&lies_at, &turn_lead, &script, &script_lead)) return {};
  // Scripts that share letters, as Korean and Chinese do, never lead each other by much.
  const bool is_sure = script != nullptr && (script_lead >= kSureOfScript || turn_lead >= kPlainlyPrint);
  return {is_sure ? script : "",
          turn_lead >= kSureOfTurn ? std::optional((360 - lies_at) % 360) : std::nullopt};
}

std::string language_of_script(const std::string& script) {
  constexpr std::pair<std::string_view, const char*> kLanguages[] = {
      {"Arabic", "ara"},   {"Bengali", "ben"},   {"Cyrillic", "rus"}, {"Devanagari", "hin"},
      {"Greek", "ell"},    {"Han", "chi_sim"},   {"Hangul", "kor"},   {"Hebrew", "heb"},
      {"Hiragana", "jpn"}, {"Japanese", "jpn"},  {"Kannada", "kan"},  {"Katakana", "jpn"},
      {"Korean", "kor"},   {"Malayalam", "mal"}, {"Tamil", "tam"},    {"Telugu", "tel"},
      {"Thai", "tha"}};
  for (const auto& [name, language] : kLanguages) {
    if (name == script) return language;
  }
  return "";
}

std::string package_of_language(const std::string& language) {
  return "tesseract-ocr-" + replaced(lower_case(language), "_", "-");
}

}  // namespace fovea::documents
