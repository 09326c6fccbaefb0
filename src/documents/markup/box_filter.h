#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/types/token.h"

namespace fovea::documents::markup {

struct FilteredToken {
  TokenId id = 0;
  std::size_t index = 0;  ///< in the whole answer
  std::string bytes;      ///< those that are no part of a location
  bool is_whole = true;   ///< whether that is all of them
  std::string box;        ///< the locations since the token before
};

/// Takes <loc_N> and <rec_N> out of a stream of tokens, wherever the tokens' edges fall.
class BoxFilter {
 public:
  /// The tokens that are now known to hold something else. A possible location holds them back.
  std::vector<FilteredToken> add(TokenId id, std::string_view bytes);

 private:
  void add_byte(char byte);
  void remove_location();

  std::size_t count_ = 0;
  std::vector<FilteredToken> held_;
  std::string location_;  ///< what the held tokens end with, while it may become one
  std::string box_;
  int locations_in_a_row_ = 0;
};

}  // namespace fovea::documents::markup
