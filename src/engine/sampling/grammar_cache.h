#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/gate.h"
#include "fovea/types/grammar.h"

namespace fovea {

/// An LRU cache of compiled grammars. It also bounds how many compile at once, since a short schema can take
/// a hundred megabytes to compile.
class GrammarCache : public std::enable_shared_from_this<GrammarCache> {
 public:
  explicit GrammarCache(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// What `compile` gives, or gave before. `source` must spell out everything that the result depends on.
  Grammar get(std::string_view source, std::string_view salt, const std::stop_token& stop,
              const std::function<Grammar()>& compile);

  /// As Model::cached_grammar.
  Grammar defer(Notation notation, std::string text, const std::string& salt, const std::stop_token& stop);

 private:
  struct CachedGrammar {
    std::string key;
    Grammar grammar;
  };

  std::optional<Grammar> find(const std::string& key);
  /// Returns the grammar that the key then has, which is another thread's if that was quicker.
  Grammar insert(const std::string& key, Grammar grammar);

  const std::size_t max_bytes_;
  Gate compiling_{2};
  std::mutex mutex_;
  std::size_t bytes_ = 0;
  std::list<CachedGrammar> lru_;
  std::unordered_map<std::string, std::list<CachedGrammar>::iterator> entries_;
};

}  // namespace fovea
