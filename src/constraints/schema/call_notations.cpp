#include "constraints/schema/call_notations.h"

#include "base/utf8.h"

namespace fovea::schema {
namespace {

/// The texts that do not hold `marker`, whose first character occurs in it only once.
Automaton texts_without(std::string_view marker) {
  Automaton automaton;
  const char32_t first = marker.front();
  for (int matched = 0; matched < std::ssize(marker); ++matched) {
    const char32_t expected = marker[matched];
    CharPartition partition;
    partition.cut_at(CharSet{{0, kLastCode}, {first, first}, {expected, expected}});
    Automaton::State& state = automaton.states.emplace_back(Automaton::State{{}, true});
    for (const auto [low, high] : partition.list()) {
      const int next = low == expected ? matched + 1 : low == first ? 1 : 0;
      if (next < std::ssize(marker)) state.add(low, high, next);
    }
  }
  return automaton;
}

/// The texts that start with no space, and hold no control character and none of `excluded`.
Automaton bare_keys(std::string_view excluded) {
  CharSet unfit{{0, 0x1F}};
  for (const char32_t code : excluded) unfit.push_back({code, code});
  const CharSet fit = inverted(united(std::move(unfit)));
  Automaton automaton{{{{}, false}, {{}, true}}};
  for (const auto [low, high] : grammar::without(fit, {{' ', ' '}})) automaton.states[0].add(low, high, 1);
  for (const auto [low, high] : fit) automaton.states[1].add(low, high, 1);
  return automaton;
}

void require_without(std::string_view marker, std::string_view text) {
  if (text.find(marker) != std::string_view::npos)
    fail("this model cannot write {} in a call, since {} would end it", excerpt(text), excerpt(marker));
}

/// What the notations share: strings have no escapes, and words may be Python's.
class UnescapedSyntax : public JsonSyntax {
 public:
  using JsonSyntax::JsonSyntax;

  Node word(std::string_view json) override {
    std::vector<Node> spellings{builder_.literal(json)};
    for (const PythonWord& known : kPythonWords) {
      if (known.json == json) spellings.push_back(builder_.literal(known.python));
    }
    return builder_.sequence({builder_.choice(std::move(spellings)), value_end_});
  }

 protected:
  Node character(const CharSet& set) override { return builder_.one_of(set); }

  /// Each text of `set` that `allowed` accepts, and then `end`.
  std::optional<Node> walk_within(const Automaton& allowed, const StringSet& set, Node end) {
    const Automaton both = intersection(*set.content, allowed, budget_);
    return walk({&both, set.length}, end);
  }
};

class GemmaSyntax final : public UnescapedSyntax {
 public:
  GemmaSyntax(grammar::GrammarBuilder& builder, StepBudget& budget) : UnescapedSyntax(builder, budget) {
    space_ = builder.sequence({});
    comma_ = builder.literal(",");
    colon_ = builder.literal(":");
  }

  /// The template sorts keys, so the model never sees the schema's order.
  bool keeps_key_order() const override { return false; }

  /// A key that could not be read back bare is written as a string.
  Node key(std::string_view name) override {
    return bare_keys_.accepts(name) ? builder_.literal(name) : string_constant(name);
  }

  std::optional<Node> keys(const StringSet& set) override {
    const std::optional<Node> marked = string(set);
    const std::optional<Node> bare = walk_within(bare_keys_, set, builder_.sequence({}));
    return marked && bare ? builder_.choice({*bare, *marked}) : marked;
  }

 private:
  Node string_constant(std::string_view text) override {
    require_without(kStringMark, text);
    return builder_.sequence({mark_, builder_.literal(text), mark_});
  }

  std::optional<Node> spell_strings(const StringSet& set) override {
    const std::optional<Node> rest = walk_within(contents_, set, mark_);
    return rest ? std::optional(builder_.sequence({mark_, *rest})) : std::nullopt;
  }

  Node mark_ = builder_.literal(kStringMark);
  Automaton contents_ = texts_without(kStringMark);
  Automaton bare_keys_ = bare_keys(":,{}<\"");
};

/// One argument's value, up to the end of its closing tag. Whatever it holds is JSON.
class XmlValueSyntax final : public UnescapedSyntax {
 public:
  XmlValueSyntax(grammar::GrammarBuilder& builder, StepBudget& budget)
      : UnescapedSyntax(builder, budget), json_(builder, budget) {
    const Node line_break = builder.literal("\n");
    const Node tag = builder.literal(kParameterClosing);
    exact_end_ = builder.sequence({line_break, tag});
    value_end_ = builder.sequence({builder.optional(line_break), tag});
  }

  JsonSyntax& inner() override { return json_; }
  Node key(std::string_view name) override { return json_.key(name); }
  std::optional<Node> keys(const StringSet& set) override { return json_.keys(set); }

 private:
  Node string_constant(std::string_view text) override {
    require_without(kParameterClosing, text);
    return builder_.sequence({builder_.literal(text), text.ends_with('\n') ? exact_end_ : value_end_});
  }

  /// Models sometimes leave out the line break before the tag. A string's own last one is then taken for it,
  /// so that is allowed only where any string stays valid without its last character.
  std::optional<Node> spell_strings(const StringSet& set) override {
    const bool may_be_cut = set.content->states.size() == 1 && set.length.least == 0;
    return walk_within(contents_, set, may_be_cut ? value_end_ : exact_end_);
  }

  JsonSyntax json_;
  Node exact_end_;
  Automaton contents_ = texts_without(kParameterClosing);
};

/// The object of all arguments.
class XmlArgumentsSyntax final : public UnescapedSyntax {
 public:
  XmlArgumentsSyntax(grammar::GrammarBuilder& builder, StepBudget& budget)
      : UnescapedSyntax(builder, budget), values_(builder, budget) {
    comma_ = builder.sequence({builder.literal("\n"), builder.literal(kParameterOpening)});
    colon_ = builder.literal(kParameterKeyEnd);
  }

  JsonSyntax& inner() override { return values_; }

  Node object(Node content, bool may_be_empty) override {
    const Node all =
        builder_.sequence({builder_.literal(kParameterOpening), content, builder_.literal("\n")});
    return builder_.sequence({may_be_empty ? builder_.optional(all) : all, builder_.literal(kParametersEnd)});
  }

  Node key(std::string_view name) override {
    require_without(kParameterKeyEnd, name);
    return builder_.literal(name);
  }

  std::optional<Node> keys(const StringSet& set) override {
    return walk_within(bare_keys_, set, builder_.sequence({}));
  }

 private:
  XmlValueSyntax values_;
  Automaton bare_keys_ = bare_keys(">");
};

}  // namespace

std::unique_ptr<JsonSyntax> syntax_of(ArgumentNotation notation, grammar::GrammarBuilder& builder,
                                      StepBudget& budget) {
  if (notation == ArgumentNotation::xml) return std::make_unique<XmlArgumentsSyntax>(builder, budget);
  if (notation == ArgumentNotation::gemma) return std::make_unique<GemmaSyntax>(builder, budget);
  return std::make_unique<JsonSyntax>(builder, budget);
}

}  // namespace fovea::schema
