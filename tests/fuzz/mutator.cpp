#include "fuzz/mutator.h"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace fovea::fuzz {
namespace {

using Tree = nlohmann::ordered_json;

constexpr std::size_t kLongestWord = 48;
constexpr std::size_t kDonorsInAList = 6;  // or a vocabulary would crowd out everything else
constexpr int kDeepestTree = 100;          // copying and printing recurse

constexpr const char* kEdgeValues =
    R"([null, true, false, 0, 1, -1, 2, 3, 7, 16, 255, 256, 1000, 65536, 4194303,
  16777216, 2147483647, 2147483648, -2147483648, 4294967295, 9007199254740993, 9223372036854775807,
  -9223372036854775808, 18446744073709551615, 0.5, -0.5, 1e-30, 1e-320, 1e30, 1e308, -1e308, "", " ", "\n",
  "\u0000", "é😀", [], {}, [[]], [0], [""], [{}]])";

const auto& pick(const auto& choices, Random& random) {
  return choices[random() % choices.size()];
}

/// The part of an input from its first brace to its first zero byte.
std::string_view json_part(std::string_view input) {
  const std::string_view text = Halves(input).first;
  return text.substr(std::min(text.find('{'), text.size()));
}

std::optional<Tree> parsed_object(std::string_view json) {
  bool is_too_deep = false;
  const auto keep = [&](int depth, Tree::parse_event_t, const Tree&) {
    is_too_deep = is_too_deep || depth > kDeepestTree;
    return !is_too_deep;
  };
  Tree tree = Tree::parse(json, keep, false);
  return tree.is_object() && !is_too_deep ? std::optional(std::move(tree)) : std::nullopt;
}

Tree::iterator any_child(Tree& container, Random& random) {
  return std::next(container.begin(), static_cast<std::ptrdiff_t>(random() % container.size()));
}

}  // namespace

struct Mutator::Donors {
  void add(const std::string& key, const Tree& value) {
    if (seen.insert(key + value.dump()).second) members.emplace_back(key, value);
    if (!value.is_structured()) return;
    const bool is_table = value.size() > 100;
    for (std::size_t count = 0; const auto& child : value.items()) {
      if ((is_table || value.is_array()) && ++count > kDonorsInAList) break;
      add(value.is_array() ? key : child.key(), child.value());
    }
  }

  /// Mostly one that the key has elsewhere.
  const Tree& value_for(const std::string& key, Random& random) const {
    if (members.empty() || random() % 3 == 0) return pick(edges, random);
    std::vector<const Tree*> fitting;
    for (const auto& [own_key, value] : members) {
      if (own_key == key) fitting.push_back(&value);
    }
    return fitting.empty() || random() % 4 == 0 ? pick(members, random).second : *pick(fitting, random);
  }

  const Tree edges = Tree::parse(kEdgeValues);
  std::vector<std::pair<std::string, Tree>> members;
  std::set<std::string> seen;
};

Mutator::Mutator(const Target& target) : seeds_(target.seeds()), donors_(std::make_unique<Donors>()) {
  std::set<std::string> words;
  std::istringstream listed{std::string(target.words)};
  for (std::string word; listed >> word;) words.insert(word);
  for (const std::string& seed : seeds_) {
    if (const std::optional<Tree> tree = parsed_object(json_part(seed))) donors_->add("", *tree);
  }
  for (const auto& [key, value] : donors_->members) {
    words.insert(key);
    if (value.is_string()) words.insert(value.get<std::string>());
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word.size() > kLongestWord; });
  words_.assign(words.begin(), words.end());
}

Mutator::~Mutator() = default;

std::optional<std::string> Mutator::change_json(std::string_view input, Random& random) const {
  const std::string_view json = json_part(input);
  std::optional<Tree> tree = parsed_object(json);
  if (!tree) return std::nullopt;

  Tree* place = &*tree;
  std::string key;
  while (place->is_structured() && !place->empty() && random() % 5 != 0) {
    const auto child = any_child(*place, random);
    if (place->is_object()) key = child.key();
    place = &*child;
  }
  const unsigned choice = random() % 4;
  if (place->is_structured() && !place->empty() && choice == 0) {
    place->erase(any_child(*place, random));
  } else if (place->is_object() && (choice != 1 || place == &*tree)) {
    const bool is_donated = !donors_->members.empty() && random() % 4 != 0;
    key = is_donated ? pick(donors_->members, random).first : pick(words_, random);
    (*place)[key] = donors_->value_for(key, random);
  } else if (place->is_array() && choice != 1) {
    const Tree item =
        place->empty() || choice == 2 ? donors_->value_for(key, random) : *any_child(*place, random);
    place->insert(place->end(), random() % 8 == 0 && item.size() < 10 ? random() % 40 : 1, item);
  } else if (place->is_string() && choice < 2) {
    *place = choice == 0 ? change_bytes(place->get<std::string>(), random) : pick(words_, random);
  } else if (place->is_number_integer() && choice < 2) {
    const auto number = place->get<std::uint64_t>();
    const std::vector<std::uint64_t> near = {number + 1, number - 1, number * 2, number / 2};
    *place = static_cast<std::int64_t>(pick(near, random));
  } else {
    *place = donors_->value_for(key, random);
  }
  return std::string(input).replace(json.data() - input.data(), json.size(),
                                    tree->dump(-1, ' ', false, Tree::error_handler_t::replace));
}

std::string Mutator::change_bytes(std::string input, Random& random) const {
  const std::size_t at = random() % (input.size() + 1);
  const std::size_t count = 1 + random() % 12;
  const std::string& other = pick(seeds_, random);
  switch (random() % 7) {
    case 0:
      return input.erase(at, count);
    case 1:
      return input.replace(at, 1, 1, static_cast<char>(random()));
    case 2:
      return input.insert(at, other, random() % (other.size() + 1), 4 * count);
    case 3: {
      const std::string part = input.substr(at, count);
      for (unsigned times = random() % 100; times > 0; --times) input.insert(at, part);
      return input;
    }
    case 4:
      return input.substr(0, at);
    default:
      return input.replace(at, random() % 2 * count, pick(words_, random));
  }
}

}  // namespace fovea::fuzz
