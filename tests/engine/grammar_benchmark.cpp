// Times the choice of one token, with and without a grammar, from a made-up vocabulary of 150,000.

#include <benchmark/benchmark.h>

#include <random>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/utf8.h"
#include "constraints/grammar/token_trie.h"
#include "engine/sampling/constraint.h"

namespace fovea {
namespace {

constexpr int kVocabularySize = 150'000;
constexpr int kControlTokens = 300;
constexpr TokenId kStop = 0;

std::string made_up_token(std::mt19937& random) {
  const auto run_of = [&](std::string_view letters, int longest) {
    std::string text;
    for (int i = random() % longest; i >= 0; --i) text += letters[random() % letters.size()];
    return text;
  };
  const auto script = [&](char32_t first, int letters, int longest) {
    std::string text;
    for (int i = random() % longest; i >= 0; --i) text += to_utf8(first + random() % letters);
    return text;
  };
  std::string text = random() % 2 == 0 ? " " : "";
  const int kind = random() % 100;
  if (kind < 5) return text + run_of("\"\"{}[]():,.;\\/-_=*\n", 4);
  if (kind < 6) return run_of("    \t\n", 16);
  if (kind < 23) return script(0x4E00, 5000, 3);
  if (kind < 37) return text + script(0x430, 32, 6);
  if (kind < 50) text += run_of("ABCDEFGHILMNOPRSTUW_.", 1);
  for (int i = random() % 4; i >= 0; --i) text += run_of("tttnnssrrlldhcmfpgwbvk", 1) + run_of("eeaaoiu", 1);
  return text;
}

struct MadeUpVocabulary {
  MadeUpVocabulary() {
    for (int i = 0; i < kControlTokens; ++i) add("<|control" + std::to_string(i) + "|>");
    for (int byte = 0; byte < 256; ++byte) add(std::string(1, static_cast<char>(byte)));
    std::mt19937 random(1);
    while (spellings.size() < kVocabularySize) add(made_up_token(random));
  }

  void add(const std::string& bytes) {
    const auto [entry, is_new] = ids.emplace(bytes, spellings.size());
    if (is_new) spellings.push_back({entry->first, entry->second < kControlTokens});
  }

  /// Always the longest token that matches, and then the stop token.
  std::vector<TokenId> encode(const std::string& text) const {
    std::vector<TokenId> tokens;
    for (std::size_t at = 0; at < text.size(); at += spellings[tokens.back()].bytes.size()) {
      std::string piece = text.substr(at, 20);
      while (!ids.contains(piece)) piece.pop_back();
      tokens.push_back(ids.at(piece));
    }
    tokens.push_back(kStop);
    return tokens;
  }

  std::unordered_map<std::string, TokenId> ids;
  std::vector<grammar::TokenTrie::Spelling> spellings;
};

const MadeUpVocabulary& vocabulary() {
  static const MadeUpVocabulary one;
  return one;
}

const grammar::TokenTrie& trie() {
  static const grammar::TokenTrie one(vocabulary().spellings);
  return one;
}

struct Task {
  std::string rules;  ///< GBNF, a JSON schema, or empty for no grammar
  std::string answer;
  bool is_unwilling = false;  ///< but for the answer's own, the model likes least the tokens that fit
};

std::string joined(int count, std::string_view separator, const std::function<std::string(int)>& piece) {
  std::string text = piece(0);
  for (int i = 1; i < count; ++i) text.append(separator).append(piece(i));
  return text;
}

std::string string_rule(const std::string& count) {
  return R"( string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4})))" + count +
         R"( "\"")";
}

Task strings(const std::string& count) {
  const auto sentence = [](int) { return "The total, 合计 or итого, is due in \\\"thirty\\\" days."; };
  return {"root ::= string" + string_rule(count), '"' + joined(20, " ", sentence) + '"'};
}

Task structure() {
  const auto item = [](int i) { return "{\"count\": " + std::to_string(i * 37) + ", \"paid\": true}"; };
  return {R"(root ::= "[" space item ("," space item){0,99} space "]"  space ::= [ \n]{0,8}
             item ::= "{" space "\"count\":" space [0-9]{1,9} "," space "\"paid\":" space ("true" | "false") "}")",
          '[' + joined(20, ",\n  ", item) + ']'};
}

Task receipt() {
  const auto item = [](int i) {
    return R"({"name": "Rye bread, sliced", "date": "2024-05-17", "price": )" + std::to_string(i * 37) +
           ".25}";
  };
  return {
      R"({"type": "array", "maxItems": 100, "items": {"type": "object", "required": ["name", "date", "price"],
              "properties": {"name": {"type": "string", "maxLength": 200}, "date": {"type": "string", "format": "date"},
                             "price": {"type": "number", "minimum": 0, "maximum": 10000}}}})",
      '[' + joined(20, ", ", item) + ']'};
}

Task long_enum() {
  const auto word = [](int i) { return "\"code" + std::to_string(i * 7919 % 100003) + '"'; };
  const auto unquoted = [&](int i) { return word(i).substr(1, word(i).size() - 2); };
  return {"root ::= word (\",\" word){0,99}  word ::= " + joined(10000, "|", word),
          joined(30, ",", unquoted)};
}

/// Each answer starts with a new Constraint, as a request's does.
void token(benchmark::State& state, const Task& task) {
  const int top_k = static_cast<int>(state.range(0));
  const Sampler sampler({.temperature = top_k == 1 ? 0 : 0.8F, .top_k = top_k, .seed = 1});
  const std::vector<TokenId> answer = vocabulary().encode(task.answer);
  const Grammar grammar = task.rules.starts_with('{')
                              ? Grammar::from_json_schema(task.rules)
                              : Grammar::from_gbnf(task.rules.empty() ? "root ::= .*" : task.rules);
  std::mt19937 random(2);
  std::vector<float> logits;
  for (const auto& spelling : vocabulary().spellings) {
    const bool is_word = spelling.bytes.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos;
    logits.push_back(std::normal_distribution<float>(task.is_unwilling && is_word ? -15 : 0, 2)(random));
  }
  std::optional<Constraint> constraint(std::in_place, grammar, trie(), ConstraintOptions{});
  for (std::size_t at = 0; state.KeepRunning(); at = (at + 1) % answer.size()) {
    if (at == 0) constraint.emplace(grammar, trie(), ConstraintOptions{{kStop}});
    const float usual = std::exchange(logits[answer[at]], 20);
    const TokenId chosen =
        task.rules.empty() ? sampler.choose(logits, {}) : constraint->choose(sampler, logits, {});
    logits[answer[at]] = usual;
    if (chosen != answer[at]) return state.SkipWithError("the answer's next token was not chosen");
  }
}

/// The worst case without top-k: thousands of tokens are about as likely as the best.
void undecided_token(benchmark::State& state) {
  const int top_k = static_cast<int>(state.range(0));
  const Sampler sampler({.temperature = top_k == 1 ? 0 : 0.8F, .top_k = top_k, .min_p = 0, .seed = 1});
  std::mt19937 random(2);
  std::vector<float> logits(kVocabularySize);
  for (float& logit : logits) logit = std::normal_distribution<float>(0, 2)(random);
  Constraint constraint(Grammar::from_gbnf(R"(root ::= [^"\\\x00-\x1F]*)"), trie(), {});
  while (state.KeepRunning()) constraint.choose(sampler, logits, {});
}

void build_trie(benchmark::State& state) {
  const auto& spellings = vocabulary().spellings;
  while (state.KeepRunning()) benchmark::DoNotOptimize(grammar::TokenTrie(spellings));
}

void each_top_k(benchmark::internal::Benchmark* run) {
  run->ArgName("top_k")->Arg(1)->Arg(40)->Arg(0)->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(token, no_grammar, Task{"", strings("*").answer})->Apply(each_top_k);
BENCHMARK_CAPTURE(token, structure, structure())->Apply(each_top_k);
BENCHMARK_CAPTURE(token, string, strings("*"))->Apply(each_top_k);
BENCHMARK_CAPTURE(token, counted_string, strings("{1,100000}"))->Apply(each_top_k);
BENCHMARK_CAPTURE(token, receipt, receipt())->Apply(each_top_k);
BENCHMARK_CAPTURE(token, long_enum, long_enum())->Apply(each_top_k);
BENCHMARK_CAPTURE(token, unwilling, Task{"root ::= [a-z]+", std::string(99, 'e'), true})->Apply(each_top_k);
BENCHMARK(undecided_token)->Apply(each_top_k);
BENCHMARK(build_trie)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace fovea

BENCHMARK_MAIN();
