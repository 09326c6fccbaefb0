#include "tokenizer/tokenizer_json.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/bpe/model.h"

namespace fovea {
namespace {

using Json = nlohmann::json;

class TokenizerSaxReader final : public Json::json_sax_t {
 public:
  TokenizerSaxReader(TokenizerFile& file, const VocabEntrySink& on_entry)
      : file_(file), on_entry_(on_entry) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool binary(Json::binary_t& value) override { return add(value); }

  bool number_unsigned(std::uint64_t value) override {
    if (section_ != FileSection::vocabulary) return add(value);
    file_.token_texts.push_back(key_);
    file_.token_ids.push_back(static_cast<TokenId>(std::min<std::uint64_t>(value, bpe::kMaxTokenId + 1)));
    return true;
  }

  bool string(std::string& value) override {
    if (section_ == FileSection::merge_pair) {
      file_.merges.push_back(value);
    } else if (section_ == FileSection::merges) {
      if (value.starts_with("#version")) return true;
      if (std::ranges::count(value, ' ') != 1) fail_merge();
      bpe::add_merge(value, file_.merges);
    } else {
      add(value);
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t) override { return open(Json::object(), "vocab", FileSection::vocabulary); }
  bool end_object() override { return close(); }

  bool start_array(std::size_t) override {
    if (section_ != FileSection::merges) return open(Json::array(), "merges", FileSection::merges);
    section_ = FileSection::merge_pair;
    pair_start_ = file_.merges.size();
    return true;
  }

  bool end_array() override {
    if (section_ != FileSection::merge_pair) return close();
    if (file_.merges.size() != pair_start_ + 2) fail_merge();
    section_ = FileSection::merges;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception& error) override {
    constexpr int kNumberOverflow = 406;
    if (error.id == kNumberOverflow) fail("not valid JSON: a number is too large");
    fail("not valid JSON at byte {}", position);
  }

 private:
  enum class FileSection : std::uint8_t { settings, vocabulary, merges, merge_pair };
  static constexpr std::size_t kMaxDepth = 32;
  static constexpr int kMaxValues = 2'000'000;  // outside the two tables; an added token has eight

  [[noreturn]] static void fail_merge() { fail("each merge must be two tokens"); }

  Json& insert(Json value) {
    if (section_ == FileSection::vocabulary)
      fail("the id of the token {} is not a whole number from 0 up", excerpt(key_));
    if (section_ != FileSection::settings) fail_merge();
    if (++values_ > kMaxValues) fail("the settings hold more than {} values", kMaxValues);
    if (open_.empty()) return file_.settings = std::move(value);
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value)) : parent[key_] = std::move(value);
  }

  bool add(Json value) {
    insert(std::move(value));
    return finish_value();
  }

  /// Starts a container, which holds the flat `table` if it is the model's member `table_key`.
  bool open(Json container, std::string_view table_key, FileSection table) {
    if (open_.size() == kMaxDepth) fail("nested more than {} levels deep", kMaxDepth);
    open_.push_back(&insert(std::move(container)));
    if (open_.size() == 2) top_key_ = key_;
    if (open_.size() == 3 && top_key_ == "model" && key_ == table_key) section_ = table;
    return true;
  }

  bool close() {
    open_.pop_back();
    section_ = FileSection::settings;
    return finish_value();
  }

  bool finish_value() {
    if (on_entry_ && open_.size() == 2 && top_key_ == "vocab" && open_.back()->is_array()) {
      on_entry_(open_.back()->back());
      open_.back()->clear();
    }
    return true;
  }

  TokenizerFile& file_;
  const VocabEntrySink& on_entry_;
  std::vector<Json*> open_;
  std::string key_;
  FileSection section_ = FileSection::settings;
  std::string top_key_;
  std::size_t pair_start_ = 0;
  int values_ = 0;
};

}  // namespace

TokenizerFile parse_tokenizer_file(std::string_view json, const VocabEntrySink& on_entry) {
  TokenizerFile file;
  TokenizerSaxReader reader(file, on_entry);
  Json::sax_parse(json, &reader);
  return file;
}

}  // namespace fovea
