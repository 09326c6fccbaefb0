#include "engine/sampling/grammar_cache.h"

#include "constraints/grammar/rules.h"
#include "engine/state/cache_salt.h"

namespace fovea {
namespace {

std::size_t cached_bytes(const Grammar& grammar) {
  constexpr std::size_t kBookkeeping = 512;
  const grammar::Rules& rules = grammar.rules();
  return kBookkeeping + rules.list.capacity() * sizeof(grammar::Rule) +
         rules.alternatives.capacity() * sizeof(grammar::RuleId) +
         rules.byte_sets.capacity() * sizeof(grammar::ByteSet);
}

}  // namespace

Grammar GrammarCache::get(std::string_view source, std::string_view salt, const std::stop_token& stop,
                          const std::function<Grammar()>& compile) {
  const std::string key = salted_hasher(salt).add(source).finish();
  if (const std::optional<Grammar> known = find(key)) return *known;
  const Gate::Permit permit(compiling_, stop);
  if (const std::optional<Grammar> known = find(key)) return *known;
  return insert(key, compile());
}

Grammar GrammarCache::defer(Notation notation, std::string text, const std::string& salt,
                            const std::stop_token& stop) {
  const auto load = [cache = shared_from_this(), is_gbnf = notation == Notation::gbnf, text = std::move(text),
                     salt](const std::stop_token& stop_loading) {
    return cache->get((is_gbnf ? "gbnf " : "schema ") + text, salt, stop_loading,
                      [&] { return is_gbnf ? Grammar::from_gbnf(text) : Grammar::from_json_schema(text); });
  };
  load(stop);  // a bad text fails now, not after its request has waited
  return Grammar(std::make_shared<const Grammar::Loader>(load));
}

std::optional<Grammar> GrammarCache::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  lru_.splice(lru_.begin(), lru_, found->second);
  return found->second->grammar;
}

Grammar GrammarCache::insert(const std::string& key, Grammar grammar) {
  std::list<CachedGrammar> entry{{key, grammar}};
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = entries_.try_emplace(key, entry.begin());
  if (!is_new) return found->second->grammar;
  lru_.splice(lru_.begin(), entry);
  for (bytes_ += cached_bytes(grammar); bytes_ > max_bytes_; lru_.pop_back()) {
    bytes_ -= cached_bytes(lru_.back().grammar);
    entries_.erase(lru_.back().key);
  }
  return grammar;
}

}  // namespace fovea
