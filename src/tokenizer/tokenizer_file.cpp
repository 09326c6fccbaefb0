#include "tokenizer/tokenizer_file.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/utf8.h"
#include "tokenizer/bpe/vocabulary.h"

namespace fovea {
namespace {

using Json = nlohmann::json;

class Reader final : public Json::json_sax_t {
 public:
  explicit Reader(TokenizerFile& file) : file_(file) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool binary(Json::binary_t& value) override { return add(value); }

  bool number_unsigned(std::uint64_t value) override {
    if (place_ != Place::vocabulary) return add(value);
    file_.token_texts.push_back(key_);
    file_.token_ids.push_back(static_cast<TokenId>(std::min<std::uint64_t>(value, bpe::kMaxTokenId + 1)));
    return true;
  }

  bool string(std::string& value) override {
    if (place_ == Place::merge_pair) {
      file_.merges.push_back(value);
    } else if (place_ == Place::merges) {
      add_spaced_merge(value);
    } else {
      add(value);
    }
    return true;
  }

  bool key(std::string& name) override {
    key_ = name;
    return true;
  }

  bool start_object(std::size_t) override { return open(Json::object(), "vocab", Place::vocabulary); }
  bool end_object() override { return close(); }

  bool start_array(std::size_t) override {
    if (place_ != Place::merges) return open(Json::array(), "merges", Place::merges);
    place_ = Place::merge_pair;
    pair_start_ = file_.merges.size();
    return true;
  }

  bool end_array() override {
    if (place_ != Place::merge_pair) return close();
    if (file_.merges.size() != pair_start_ + 2) fail_merge();
    place_ = Place::merges;
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    fail("not valid JSON at byte {}", position);
  }

 private:
  enum class Place : std::uint8_t { settings, vocabulary, merges, merge_pair };
  static constexpr std::size_t kMaxDepth = 32;
  static constexpr int kMaxValues = 2'000'000;  // outside the two tables; an added token has eight

  [[noreturn]] static void fail_merge() { fail("each merge must be two tokens"); }

  void add_spaced_merge(std::string_view merge) {
    if (merge.starts_with("#version")) return;
    const std::size_t space = merge.find(' ');
    if (space == std::string_view::npos || space != merge.rfind(' ')) fail_merge();
    file_.merges.push_back(merge.substr(0, space));
    file_.merges.push_back(merge.substr(space + 1));
  }

  Json& insert(Json value) {
    if (place_ == Place::vocabulary)
      fail("the id of the token {} is not a whole number from 0 up", excerpt(key_));
    if (place_ != Place::settings) fail_merge();
    if (++values_ > kMaxValues) fail("the settings hold more than {} values", kMaxValues);
    if (open_.empty()) return file_.settings = std::move(value);
    Json& parent = *open_.back();
    return parent.is_array() ? parent.emplace_back(std::move(value)) : parent[key_] = std::move(value);
  }

  bool add(Json value) {
    insert(std::move(value));
    return true;
  }

  /// Starts a container, which holds the flat `table` if it is the model's member `table_key`.
  bool open(Json container, std::string_view table_key, Place table) {
    if (open_.size() == kMaxDepth) fail("nested more than {} levels deep", kMaxDepth);
    open_.push_back(&insert(std::move(container)));
    if (open_.size() == 2) in_model_ = key_ == "model";
    if (open_.size() == 3 && in_model_ && key_ == table_key) place_ = table;
    return true;
  }

  bool close() {
    open_.pop_back();
    place_ = Place::settings;
    return true;
  }

  TokenizerFile& file_;
  std::vector<Json*> open_;
  std::string key_;
  Place place_ = Place::settings;
  bool in_model_ = false;
  std::size_t pair_start_ = 0;
  int values_ = 0;
};

}  // namespace

TokenizerFile parse_tokenizer_file(std::string_view json) {
  TokenizerFile file;
  Reader reader(file);
  Json::sax_parse(json, &reader);
  return file;
}

}  // namespace fovea
