#include "constraints/schema/syntax.h"

#include <algorithm>

namespace fovea::schema {
namespace {

constexpr int kMostIndent = 24;
constexpr std::size_t kMostCountingStates = 8192;

CharSet set_of(std::string_view characters) {
  CharSet ranges;
  for (const char32_t code : characters) ranges.push_back({code, code});
  return united(std::move(ranges));
}

/// As Automaton::distances, but without lone surrogates, which a pattern may name and an answer cannot hold.
std::vector<int> writable_distances(Automaton automaton) {
  for (Automaton::State& state : automaton.states)
    std::erase_if(state.edges,
                  [](const Automaton::Edge& edge) { return edge.first >= 0xD800 && edge.last <= 0xDFFF; });
  return automaton.distances();
}

}  // namespace

JsonSyntax::JsonSyntax(grammar::GrammarBuilder& builder, StepBudget& budget)
    : builder_(builder), budget_(budget) {
  const Node blank = builder.literal(" ");
  const Node indent = builder.repeat(builder.one_of(set_of(" \t")), 0, kMostIndent);
  nothing_ = builder.choice({});
  space_ = builder.optional(builder.choice({blank, builder.sequence({builder.literal("\n"), indent})}));
  comma_ = builder.sequence({builder.literal(","), space_});
  colon_ = builder.sequence({builder.literal(":"), builder.optional(blank)});
  value_end_ = builder.sequence({});
}

Node JsonSyntax::bracketed(std::string_view open, Node content, bool may_be_empty, std::string_view close) {
  const Node inside = builder_.sequence({content, space_});
  return builder_.sequence({builder_.literal(open), space_, may_be_empty ? builder_.optional(inside) : inside,
                            builder_.literal(close), value_end_});
}

Node JsonSyntax::rest_of_list(Node item, int written, CountRange count) {
  if ((count.most && written >= *count.most) || written + 1 < count.least) return nothing_;
  const std::optional<int> room = count.most ? std::optional(*count.most - written - 1) : std::nullopt;
  return builder_.sequence({item, builder_.repeat(builder_.sequence({comma_, item}), 0, room)});
}

Node JsonSyntax::any_order(std::vector<Node> required, std::vector<Node> optional, std::optional<Node> other,
                           CountRange count) {
  budget_.spend(required.size() + optional.size());
  return builder_.unordered(
      {comma_, std::move(required), std::move(optional), other, count.least, count.most});
}

Node JsonSyntax::constant(const JsonValue& value) {
  budget_.spend(1 + value.text.size());
  if (value.is(JsonValue::Kind::string)) return string_constant(value.text);
  if (!value.is(JsonValue::Kind::array) && !value.is(JsonValue::Kind::object)) return word(value.text);
  std::vector<Node> parts;
  for (const JsonValue* item : value.items) {
    if (!parts.empty()) parts.push_back(comma_);
    const Node text = inner().constant(*item);
    parts.push_back(value.is(JsonValue::Kind::object) ? member(key(item->name), text) : text);
  }
  const Node content = parts.empty() ? nothing_ : builder_.sequence(std::move(parts));
  return value.is(JsonValue::Kind::array) ? array(content, value.items.empty())
                                          : object(content, value.items.empty());
}

/// What may follow \u: the control characters of `set`, and all beyond ASCII if it has them all.
Node JsonSyntax::unicode_escapes(const CharSet& set) {
  const auto letters = [&](std::string_view characters) { return builder_.one_of(set_of(characters)); };
  const Node hex = letters("0123456789abcdefABCDEF");
  const Node zero = letters("0");
  std::vector<Node> escapes;
  const char32_t end = set[0].first == 0 && set[0].last == kLastCode ? 0x80 : ' ';
  for (char32_t row = 0; row < end; row += 16) {
    std::string columns;
    for (unsigned column = 0; column < 16; ++column) {
      if (holds(set, row + column)) columns += fmt::format("{0:x}{0:X}", column);
    }
    if (columns.empty()) continue;
    escapes.push_back(builder_.sequence({zero, zero, letters(std::to_string(row / 16)), letters(columns)}));
  }
  if (set.back().first <= 0x80 && set.back().last == kLastCode) {
    const Node d = letters("dD");
    escapes.insert(escapes.end(), {builder_.sequence({zero, zero, letters("89abcdefABCDEF"), hex}),
                                   builder_.sequence({zero, letters("123456789abcdefABCDEF"), hex, hex}),
                                   builder_.sequence({letters("123456789abcefABCEF"), hex, hex, hex}),
                                   builder_.sequence({d, letters("01234567"), hex, hex}),
                                   builder_.sequence({d, letters("89abAB"), hex, hex, letters("\\"),
                                                      letters("u"), d, letters("cdefCDEF"), hex, hex})});
  }
  return escapes.empty() ? nothing_ : builder_.choice(std::move(escapes));
}

Node JsonSyntax::character(const CharSet& set) {
  std::u32string ranges;
  for (const auto [first, last] : set) ranges += {first, last};
  if (const auto known = characters_.find(ranges); known != characters_.end()) return known->second;

  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  std::string letters = set[0].first == 0 && set[0].last == kLastCode ? "/" : "";
  for (std::size_t at = 0; at < kEscaped.size(); ++at) {
    if (holds(set, kEscaped[at])) letters += kLetters[at];
  }
  std::vector<Node> escapes;
  if (!letters.empty()) escapes.push_back(builder_.one_of(set_of(letters)));
  if (const Node digits = unicode_escapes(set); digits != nothing_) {
    escapes.push_back(builder_.sequence({builder_.one_of(set_of("u")), digits}));
  }
  const CharSet plain = grammar::without(set, {{0, 0x1F}, {'"', '"'}, {'\\', '\\'}, {0xD800, 0xDFFF}});
  Node node = plain.empty() ? nothing_ : builder_.one_of(plain);
  if (!escapes.empty()) {
    node =
        builder_.choice({node, builder_.sequence({builder_.one_of(set_of("\\")), builder_.choice(escapes)})});
  }
  return characters_[ranges] = node;
}

std::vector<JsonSyntax::Move> JsonSyntax::moves(const Automaton::State& state) {
  budget_.spend(state.edges.size());
  std::map<int, CharSet> sets;
  for (const Automaton::Edge& edge : state.edges) sets[edge.target].push_back({edge.first, edge.last});
  std::vector<Move> result;
  for (const auto& [target, set] : sets) result.push_back({character(set), target});
  return result;
}

std::vector<Node> JsonSyntax::state_nodes(const Automaton& automaton,
                                          const std::vector<std::vector<Move>>& all_moves,
                                          const std::vector<int>& distances, Node end) {
  std::vector<Node> nodes;
  for (std::size_t state = 0; state < all_moves.size(); ++state) nodes.push_back(builder_.declare());
  for (std::size_t state = 0; state < all_moves.size(); ++state) {
    budget_.spend(2 + 2 * all_moves[state].size());
    std::vector<Node> ways;
    if (automaton.states[state].accepting) ways.push_back(end);
    for (const auto [letter, target] : all_moves[state]) {
      if (distances[target] != Automaton::kDead)
        ways.push_back(builder_.step(letter, nodes[target], 1 + distances[target]));
    }
    builder_.define(nodes[state], builder_.choice(std::move(ways)));
  }
  return nodes;
}

std::optional<Node> JsonSyntax::walk(const StringSet& set, Node end) {
  const std::vector<Automaton::State>& states = set.content->states;
  const int least = set.length.least;
  const std::optional<int> most = set.length.most;
  const std::vector<int> distances = writable_distances(*set.content);
  const auto can_end_from = [&](int state, int count) {
    return distances[state] != Automaton::kDead && (!most || distances[state] <= *most - count);
  };
  if (set.length.is_empty() || !can_end_from(0, 0)) return std::nullopt;
  const std::size_t most_places = states.size() + kMostCountingStates;
  std::vector<std::vector<Move>> all_moves;
  for (const Automaton::State& state : states) all_moves.push_back(moves(state));
  const std::vector<Node> counted =
      most ? state_nodes(*set.content, all_moves, distances, end) : std::vector<Node>();

  // A DFA state and the length so far, up to minLength. Beyond that, the matcher counts.
  using Place = std::pair<int, int>;
  std::map<Place, Node> nodes{{{0, 0}, builder_.declare()}};
  std::vector<Place> queue{{0, 0}};
  bool can_end = false;
  bool is_cut = false;
  for (std::size_t at = 0; at < queue.size(); ++at) {
    const auto [state, count] = queue[at];
    const std::vector<Move>& next = all_moves[state];
    budget_.spend(2 + 2 * next.size());
    std::vector<Node> ways;
    if (next.size() == 1 && next[0].target == state) {
      const std::optional<int> room = most ? std::optional(*most - count) : std::nullopt;
      const Node rest = builder_.repeat(next[0].character, std::max(least - count, 0), room);
      builder_.define(nodes.at(queue[at]), builder_.sequence({rest, end}));
      can_end = true;
      continue;
    }
    if (most && count == least) {
      builder_.define(nodes.at(queue[at]), builder_.limit(counted[state], *most - least));
      can_end = true;
      continue;
    }
    if (states[state].accepting && count == least) ways.push_back(end);
    can_end = can_end || !ways.empty();
    for (const auto [letter, target] : next) {
      if (!can_end_from(target, count + 1)) continue;
      const Place place(target, std::min(count + 1, least));
      if (!nodes.contains(place)) {
        is_cut = is_cut || nodes.size() >= most_places;
        if (is_cut) continue;
        nodes.emplace(place, builder_.declare());
        queue.push_back(place);
      }
      ways.push_back(builder_.sequence({letter, nodes.at(place)}));
    }
    builder_.define(nodes.at(queue[at]), builder_.choice(std::move(ways)));
  }
  if (!can_end && is_cut) throw Unenforceable("it is too long to count beside a pattern or format");
  return can_end ? std::optional(nodes.at({0, 0})) : std::nullopt;
}

std::optional<Node> JsonSyntax::number(const Automaton& spellings) {
  if (!numbers_.contains(&spellings)) numbers_[&spellings] = walk({&spellings}, value_end_);
  return numbers_[&spellings];
}

std::optional<Node> JsonSyntax::string(const StringSet& set) {
  const std::tuple identity(set.content, set.length.least, set.length.most);
  if (const auto known = strings_.find(identity); known != strings_.end()) return known->second;
  return strings_[identity] = spell_strings(set);
}

std::optional<Node> JsonSyntax::spell_strings(const StringSet& set) {
  const Node quote = builder_.literal("\"");
  const std::optional<Node> rest = walk(set, quote);
  return rest ? std::optional(builder_.sequence({quote, *rest})) : std::nullopt;
}

}  // namespace fovea::schema
